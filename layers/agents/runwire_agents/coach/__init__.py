"""Workouts, programs and meals from plain language, with preview, edit and approval."""
