"""DQN with Introspective RL's learned reward."""
