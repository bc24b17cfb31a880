"""Reads address lists: feeds, spreadsheets and exports."""
