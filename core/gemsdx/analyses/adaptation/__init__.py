"""Adapting a finished model to another lab, from the model alone and that lab's samples."""
