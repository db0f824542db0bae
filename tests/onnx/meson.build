# SPDX-License-Identifier: MIT
onnx_operators = executable('list-operators', 'list_operators.c', dependencies: npu_internal_dep)
if not meson.is_cross_build()
  test('ONNX node cases', debian_python, args: ['-B', files('node_cases.py')],
       depends: [npu_cli, onnx_operators], env: tool_environment, suite: 'onnx', timeout: 600)
endif
