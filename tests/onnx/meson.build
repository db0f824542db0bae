# SPDX-License-Identifier: MIT
onnx_operators = executable('list-operators', 'list_operators.c', dependencies: npu_internal_dep)
if not meson.is_cross_build()
  test('ONNX node cases', debian_python, args: ['-B', files('node_cases.py')],
       depends: [npu_cli, onnx_operators], env: tool_environment, suite: 'onnx', timeout: 600)
  test('ONNX table', debian_python, args: ['-B', files('operator_table.py')],
       depends: onnx_operators, env: tool_environment, suite: 'onnx')
  test('ONNX files', debian_python, args: ['-B', files('test_files.py')], depends: npu_cli,
       env: tool_environment, suite: 'onnx', timeout: 600)
  foreach device : runtime_devices
    test('quantise pairs on ' + device, debian_python, args: ['-B', files('test_pairs.py'), device],
         depends: [npu_cli, device == 'sim' ? sim_targets : []], env: tool_environment,
         suite: 'onnx', timeout: 600)
  endforeach
endif
