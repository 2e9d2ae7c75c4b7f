"""The search: folds, training sets, tasks, and the nested loop over them."""
