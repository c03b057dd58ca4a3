"""The study prior: tables that resemble real studies, with their true graphs."""
