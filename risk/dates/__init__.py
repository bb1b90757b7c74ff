"""Calendars, day counts and schedules, on arrays of day numbers."""
