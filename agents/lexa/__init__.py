"""LEXA: explore without reward, and practise reaching what was found."""
