"""What is predicted: each outcome's folds, head, figures and sentences."""
