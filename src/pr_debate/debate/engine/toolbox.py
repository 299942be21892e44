"""Serves a seat's tool calls, and runs what it enters in the sandbox."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from pr_debate.change.types import Change
from pr_debate.debate.engine.log import masked
from pr_debate.discovery.tools import run_tool
from pr_debate.models.base import ToolCall
from pr_debate.sandbox import tool
from pr_debate.sandbox.experiment import Experiment, Proof
from pr_debate.sandbox.lab import Lab, SandboxUnavailable


@dataclass(frozen=True)
class Toolbox:
    change: Change
    lab: Lab
    seconds_left: Callable[[], float | None]

    def serve(self, call: ToolCall) -> str:
        if call.name == tool.RUN.name:
            return tool.run(self.lab, call.arguments, self._seconds)
        return run_tool(self.change, call.name, call.arguments)

    def require_sandbox(self) -> None:
        """Runs the set-up, so that no test is paid for that cannot be run."""
        self.lab.command("true", seconds_left=self._seconds)

    def prove(self, experiment: Experiment) -> Proof:
        """It runs as the log will keep it, so that the author gets the very test that was proved."""
        experiment = Experiment.model_validate(masked(experiment.model_dump(mode="json")))
        try:
            return self.lab.prove(experiment, self._seconds)
        except SandboxUnavailable as error:
            return Proof(outcome="inconclusive", reason=str(error), experiment=experiment)

    def rerun(self, experiment: Experiment) -> Proof | None:
        try:
            return self.lab.rerun(experiment, self._seconds)
        except SandboxUnavailable:
            return None

    @property
    def _seconds(self) -> float:
        left = self.seconds_left()
        return math.inf if left is None else left
