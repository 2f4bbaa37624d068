"""Elements: the predictors whose opinions are integrated."""
