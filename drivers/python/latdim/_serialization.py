import importlib
import pickle


def dump_pickle(value: object) -> bytes:
    """Uses cloudpickle where it is installed, which also takes lambdas and a notebook's classes."""
    try:
        return bytes(importlib.import_module("cloudpickle").dumps(value))
    except ModuleNotFoundError:
        return pickle.dumps(value)
