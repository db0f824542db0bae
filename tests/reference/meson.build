# SPDX-License-Identifier: MIT
program = executable('test-reference', 'test_reference.c',
                     dependencies: [graph_test_support, split_loops])
test('reference kernels', program, args: reference_models, suite: 'reference', timeout: 600)
foreach device : runtime_devices
  test('reference on ' + device, program,
       args: [reference_models, device, device == 'sim' ? files('on-engine.txt') : []],
       depends: device == 'sim' ? sim_targets : [], suite: 'reference', timeout: 600)
endforeach
