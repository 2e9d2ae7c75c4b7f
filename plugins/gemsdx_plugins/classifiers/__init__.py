"""The built-in classifiers."""

from __future__ import annotations

from gemsdx import OUTCOMES, Plugin, hookimpl
from gemsdx_plugins.classifiers.boosting import LightGbm, XGBoost
from gemsdx_plugins.classifiers.centroid import ShrunkenCentroids
from gemsdx_plugins.classifiers.cox import Cox
from gemsdx_plugins.classifiers.elastic_net import ElasticNet
from gemsdx_plugins.classifiers.ensembles import Stack, Vote
from gemsdx_plugins.classifiers.joint import CrammerSinger, WestonWatkins
from gemsdx_plugins.classifiers.logistic import Logistic
from gemsdx_plugins.classifiers.neighbors import NearestNeighbors, ProbabilisticNetwork
from gemsdx_plugins.classifiers.network import NeuralNetwork
from gemsdx_plugins.classifiers.pairs import TopScoringPairs
from gemsdx_plugins.classifiers.ridge import Ridge
from gemsdx_plugins.classifiers.svm import DagSvm, OneVersusOne, OneVersusRest
from gemsdx_plugins.classifiers.trees import RandomForest, Tree
from gemsdx_plugins.classifiers.voting import VotingInPairs, VotingVersusRest

SVM_GRID = {"kernel": "poly", "C": [1e-4, 1e-2, 1.0, 100.0], "degree": [1, 2, 3]}
UNCENSORED = ("classes", "continuous")
MEMBERS = {"members": ["svm-ovr", "knn", "centroid"]}


@hookimpl
def register_classifiers() -> list[Plugin]:
    return [
        Plugin("svm-ovr", OneVersusRest(), SVM_GRID, "An SVM for each class against the rest"),
        Plugin("svm-ovo", OneVersusOne(), SVM_GRID, "An SVM for each pair of classes, voting"),
        Plugin("svm-dag", DagSvm(), SVM_GRID, "An SVM for each pair of classes, eliminating"),
        Plugin("svm-ww", WestonWatkins(), SVM_GRID, "One SVM for all classes (Weston and Watkins)"),
        Plugin("svm-cs", CrammerSinger(), SVM_GRID, "One SVM for all classes (Crammer and Singer)"),
        Plugin("knn", NearestNeighbors(), {"k": "all"}, "A vote of the K nearest samples"),
        Plugin(
            "nn",
            NeuralNetwork(),
            {"hidden": [2, 5, 10, 30, 50]},
            "A neural network with one hidden layer, stopped early",
        ),
        Plugin(
            "pnn",
            ProbabilisticNetwork(),
            {"sigma": [step / 100 for step in range(1, 101)]},
            "A probabilistic neural network: a Gaussian on each sample",
        ),
        Plugin("tree", Tree(), {"max_depth": [1, 2, 3, 5, 8, 30]}, "A classification tree (CART)"),
        Plugin("wv-ovr", VotingVersusRest(), {}, "Golub's weighted voting, against the rest"),
        Plugin("wv-ovo", VotingInPairs(), {}, "Golub's weighted voting, in pairs of classes"),
        Plugin("vote", Vote(), MEMBERS, "A majority vote of other classifiers"),
        Plugin("stack", Stack(), MEMBERS, "An SVM or a tree on top of other classifiers"),
        Plugin(
            "ridge",
            Ridge(),
            {"kernel": "linear", "penalty": "auto", "readout": "auto"},
            "Penalised least squares, with a grid that grows with the cohort",
            UNCENSORED,
        ),
        Plugin(
            "elastic-net",
            ElasticNet(),
            {"penalty": "auto"},
            "A linear model on few genes, from the lasso to ridge, as in glmnet",
            OUTCOMES,
        ),
        Plugin(
            "cox",
            Cox(),
            {"penalty": "auto"},
            "Cox's proportional hazards, from ridge to the lasso",
            ("survival",),
        ),
        Plugin(
            "logistic",
            Logistic(),
            {"C": [0.001, 0.01, 0.1, 1.0, 10.0, 100.0]},
            "Logistic regression with a ridge penalty",
        ),
        Plugin(
            "centroid",
            ShrunkenCentroids(),
            {"shrinkage": [step / 4 for step in range(25)]},
            "Nearest shrunken centroids (PAM)",
        ),
        Plugin("xgboost", XGBoost(), {}, "Boosted trees by XGBoost", UNCENSORED),
        Plugin("lightgbm", LightGbm(), {}, "Boosted trees by LightGBM", UNCENSORED),
        Plugin("random-forest", RandomForest(), {}, "A vote of 500 randomised trees"),
        Plugin(
            "ktsp", TopScoringPairs(), {"k": [1, 3, 5, 7, 9]}, "A vote of top-scoring gene pairs"
        ),
    ]
