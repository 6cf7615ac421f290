"""Exploration bonuses, each written once for any agent."""
