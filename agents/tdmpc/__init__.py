"""Dual-policy curiosity TD-MPC (Ji, Kim and Han 2023, after Hansen, Wang and Su 2022)."""
