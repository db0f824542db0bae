# SPDX-License-Identifier: MIT
"""Input past each limit is refused with a message that names it."""

import unittest

import limit_cases
import limit_models
from tool import BUILD, ToolTest


class LimitsTest(ToolTest):
    def run_model(self, model):
        return self.report("run", self.write("model.tflite", model))

    def test_just_past_each_limit(self):
        for case in limit_cases.cases(BUILD, self.folder, far=False):
            with self.subTest(case.name):
                done = self.call(*case.commands[-1], status=1)
                self.assertIn(case.message, done.stderr)

    def test_at_the_limits(self):
        for make, amount in [
            (limit_models.operands, 262144),
            (limit_models.arity, 4096),
            (limit_models.rank, 8),
            (limit_models.window, 1 << 24),
            (limit_models.subgraphs, 1024),
            (limit_models.nesting, 16),
            (limit_models.variables, 4096),
            (limit_models.iterations, 1000000),
        ]:
            with self.subTest(make.__name__):
                self.assertEqual(len(self.run_model(make(amount))["outputs"]), 1)

    def test_thousands_of_outputs_keep_their_names(self):
        outputs = self.run_model(limit_models.fan(8000))["outputs"]
        self.assertEqual([o["name"] for o in outputs], [f"result {k}" for k in range(1, 8001)])


if __name__ == "__main__":
    unittest.main()
