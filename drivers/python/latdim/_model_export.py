"""Presents a ModelPlugin class to the host as a model."""

import dataclasses
import itertools
import json
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_double, c_int, c_size_t, c_uint32, c_uint64
from typing import Any

import numpy as np

from ._abi import ExportedPlugin, Host, Reply, View, create_callback, get_help
from ._authoring import Candidate, DataView, ModelPlugin
from ._errors import InputError, InvalidParameter
from ._interruption import watchdog
from ._model_documents import (
    CANDIDATE_KEY,
    encode_parameters,
    parse_candidate,
    parse_parameters,
    parse_view,
    send_answer,
    wrap_number,
)
from ._types import Json

Handle = c_size_t
"""The host treats it as an opaque pointer."""
Doubles = POINTER(c_double)


@dataclasses.dataclass
class Prepared:
    model: Any
    data: DataView
    host: Host


@dataclasses.dataclass
class FitState:
    prepared: Prepared
    candidate: Candidate
    params: Json

    def call_method(self, name: str, *arguments: Any) -> Any:
        """Calls the model's method `name` with the parameters, and then `arguments`."""
        method = getattr(self.prepared.model, name)
        is_cancelled = self.prepared.host.is_cancelled
        return watchdog.run_interruptibly(is_cancelled, method, self.params, *arguments)

    def compute_likelihood(self) -> Json:
        return wrap_number("log_likelihood", self.call_method("compute_log_likelihood"))


def _check_parameters(params: Any, method_name: str) -> Json:
    if not isinstance(params, dict):
        raise TypeError(
            f"{method_name} gave {type(params).__name__}; expected a dict of parameters"
        )
    return params


class ModelFunctions:
    """The functions of `latdim_model` and its extensions, for one class."""

    def __init__(self, model_class: Any, name: str) -> None:
        self._class = model_class
        self._name = name
        self._handles = itertools.count(1)
        self._prepared: dict[int, Prepared] = {}
        self._fits: dict[int, FitState] = {}

    def _store_fit(self, result: Any, prepared: int, candidate: Candidate, params: Json) -> None:
        result[0] = next(self._handles)
        self._fits[result[0]] = FitState(self._prepared[prepared], candidate, params)

    def _parse_fit(self, text: bytes, channel_count: int | None = None) -> tuple[Candidate, Json]:
        params, saved = parse_parameters(text)
        if saved and channel_count not in (None, expected := saved.get("channels", channel_count)):
            raise InputError(f"the data has {channel_count} channels, but the model has {expected}")
        if hasattr(self._class, "identify_candidate"):
            return self._class.identify_candidate(params), params
        if not saved:
            message = f'params lacks {CANDIDATE_KEY}, such as {{"dim": 2}}'
            raise InvalidParameter(message, CANDIDATE_KEY)
        return parse_candidate(saved), params

    def prepare_view(self, host: Any, view: Any, options: bytes, result: Any, _: Reply) -> None:
        data = parse_view(view.contents)
        if not self._class.allows_missing and (count := np.isnan(data.values).sum()):
            raise InputError(f"{self._name} takes no missing values, but the data has {count}")
        is_cancelled = host.contents.is_cancelled
        model = watchdog.run_interruptibly(is_cancelled, self._class, data, json.loads(options))
        result[0] = next(self._handles)
        self._prepared[result[0]] = Prepared(model, data, host.contents)

    def free_handle(self, handle: int) -> None:
        self._prepared.pop(handle, None)
        self._fits.pop(handle, None)

    def get_plan(self, prepared: int, reply: Reply) -> None:
        plan = dict(self._prepared[prepared].model.get_search_space())
        ranges = {axis: plan.pop(axis) for axis in ("dim", "states") if axis in plan}
        if "variants" not in plan and set(ranges) != set(self._class.axes):
            raise InputError(
                f"{self._name} has the axes {list(self._class.axes)}, but get_search_space gives "
                f"ranges for {list(ranges)}"
            )
        step = "monotone" if hasattr(self._class, "run_em_step") else "closed-form"
        reply.send_json({"variants": [ranges], "step": step} | plan)

    def count_parameters(self, prepared: int, candidate: bytes, reply: Reply) -> None:
        model = self._prepared[prepared].model
        count = model.count_parameters(parse_candidate(json.loads(candidate)))
        reply.send_json(wrap_number("parameters", count))

    def start_fit(
        self, prepared: int, text: bytes, index: int, seed: int, result: Any, _: Reply
    ) -> None:
        candidate, own = parse_candidate(json.loads(text)), self._prepared[prepared]
        rng = np.random.default_rng([seed, index])
        params = watchdog.run_interruptibly(
            own.host.is_cancelled, own.model.initialize_parameters, candidate, rng
        )
        _check_parameters(params, "initialize_parameters")
        self._store_fit(result, prepared, candidate, params)

    def identify_candidate(self, text: bytes, reply: Reply) -> None:
        reply.send_json(dataclasses.asdict(self._parse_fit(text)[0]))

    def load_fit(self, prepared: int, text: bytes, result: Any, _: Reply) -> None:
        channel_count = self._prepared[prepared].data.channels
        self._store_fit(result, prepared, *self._parse_fit(text, channel_count))

    def adapt_fit(
        self, prepared: int, target: bytes, text: bytes, explore: int, result: Any, _: Reply
    ) -> None:
        own, candidate = self._prepared[prepared], parse_candidate(json.loads(target))
        source, params = self._parse_fit(text, own.data.channels)
        if source != candidate:
            params = own.model.adapt_parameters(candidate, params, bool(explore))
        self._store_fit(result, prepared, candidate, _check_parameters(params, "adapt_parameters"))

    def run_step(self, handle: int, objective: Any, _: Reply) -> None:
        fit = self._fits[handle]
        if not hasattr(self._class, "run_em_step"):
            objective[0] = fit.compute_likelihood()["log_likelihood"]
            return
        answer = fit.call_method("run_em_step")
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise TypeError("run_em_step must return a pair: the parameters and the objective")
        fit.params, objective[0] = _check_parameters(answer[0], "run_em_step"), float(answer[1])

    def score_fit(self, handle: int, reply: Reply) -> None:
        reply.send_json(self._fits[handle].compute_likelihood())

    def write_fit(self, handle: int, _flags: int, reply: Reply) -> None:
        fit = self._fits[handle]
        reply.send_text(encode_parameters(fit.params, fit.candidate, fit.prepared.data.channels))

    def get_vector(self, handle: int, reply: Reply) -> None:
        reply.send_array("vector", np.ravel(self._fits[handle].call_method("pack_parameters")), {})

    def set_vector(self, handle: int, values: Any, length: int, _: Reply) -> None:
        fit = self._fits[handle]
        params = fit.prepared.model.unpack_parameters(np.array(values[:length]), fit.params)
        fit.params = _check_parameters(params, "unpack_parameters")

    def compute_gradient(
        self, handle: int, objective: Any, gradient: Any, length: int, _: Reply
    ) -> None:
        value, slopes = self._fits[handle].call_method("compute_gradient")
        objective[0] = float(value)
        np.ctypeslib.as_array(gradient, (length,))[:] = np.reshape(slopes, length)

    def apply_preconditioner(self, handle: int, values: Any, length: int, _: Reply) -> None:
        if hasattr(self._class, "apply_preconditioner"):
            vector = np.ctypeslib.as_array(values, (length,))
            vector[:] = self._fits[handle].call_method("apply_preconditioner", vector.copy())

    def compute_quantities(self, handle: int, request: bytes, reply: Reply) -> None:
        names = json.loads(request)["names"]
        reply.send_json(self._fits[handle].call_method("compute_quantities", names))

    def summarize_fit(self, handle: int, request: bytes, reply: Reply) -> None:
        send_answer(reply, self._fits[handle].call_method("summarize_fit", json.loads(request)))

    def infer_posterior(self, handle: int, text: bytes, reply: Reply) -> None:
        fit, request = self._fits[handle], json.loads(text)
        answer = dict(fit.call_method("infer_posterior", request))
        if request["forecast"] > 0 and "forecast" not in answer:
            raise InputError(f"--forecast {request['forecast']}: {self._name} cannot forecast")
        if "log_likelihood" not in answer:
            answer["log_likelihood"] = fit.compute_likelihood().get("log_likelihood")
        send_answer(reply, answer, fit.prepared.data.steps)

    def simulate_data(self, text: bytes, view: Any, seed: int, reply: Reply) -> None:
        layout = parse_view(view.contents)
        params, rng = parse_parameters(text)[0], np.random.default_rng(seed)
        send_answer(reply, self._class.simulate_data(params, layout, rng), layout.steps)


def export_model(model_class: type[ModelPlugin], overrides: Json, file: str) -> ExportedPlugin:
    """`overrides` are the keys of the description that the class does not decide."""
    if missing := sorted(model_class.__abstractmethods__):
        raise InputError(f"{model_class.__name__} must define {', '.join(missing)}")
    plugin = ExportedPlugin(file)
    own = ModelFunctions(model_class, overrides["name"])
    result = POINTER(Handle)

    def add_extension(name: str, method_name: str, *functions: tuple[Any, ...]) -> None:
        if hasattr(model_class, method_name):
            callbacks = (create_callback(*function) for function in functions)
            plugin.add_extension(f"latdim.{name}/1", *callbacks)

    add_extension(
        "vector",
        "pack_parameters",
        (own.get_vector, Handle),
        (own.set_vector, Handle, Doubles, c_size_t),
    )
    add_extension(
        "gradient",
        "compute_gradient",
        (own.compute_gradient, Handle, Doubles, Doubles, c_size_t),
        (own.apply_preconditioner, Handle, Doubles, c_size_t),
    )
    add_extension(
        "adapt", "adapt_parameters", (own.adapt_fit, Handle, c_char_p, c_char_p, c_int, result)
    )
    add_extension("quantities", "compute_quantities", (own.compute_quantities, Handle, c_char_p))
    add_extension("summarise", "summarize_fit", (own.summarize_fit, Handle, c_char_p))
    add_extension("infer", "infer_posterior", (own.infer_posterior, Handle, c_char_p))
    add_extension(
        "simulate", "simulate_data", (own.simulate_data, c_char_p, POINTER(View), c_uint64)
    )

    free_handle: Callable[[int], None] = CFUNCTYPE(None, Handle)(own.free_handle)
    table = plugin.create_table(
        create_callback(own.prepare_view, POINTER(Host), POINTER(View), c_char_p, result),
        free_handle,
        create_callback(own.get_plan, Handle),
        create_callback(own.count_parameters, Handle, c_char_p),
        create_callback(own.start_fit, Handle, c_char_p, c_size_t, c_uint64, result),
        create_callback(own.identify_candidate, c_char_p),
        create_callback(own.load_fit, Handle, c_char_p, result),
        free_handle,
        create_callback(own.run_step, Handle, Doubles),
        create_callback(own.score_fit, Handle),
        create_callback(own.write_fit, Handle, c_uint32),
    )
    defaults = {"help": get_help(model_class), "axes": model_class.axes, "slow_steps": True}
    plugin.create_entry(defaults | model_class.description | overrides, model=table)
    return plugin
