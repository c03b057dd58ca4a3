"""The built-in methods. Each module wraps one package and lists its `METHODS`."""
