"""TEMPORARY: until gemsdx/__init__.py names report.sensitivity."""

from gemsdx.report.sensitivity import sensitivity as sensitivity
