"""The HTTP service: the API, its jobs, and the wizard's static pages."""
