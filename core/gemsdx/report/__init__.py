"""The report, the model card and the plots of a result, and the page that all reports share."""
