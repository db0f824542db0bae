# SPDX-License-Identifier: MIT
foreach name : ['layout', 'steps', 'formats', 'memory', 'pools']
  program = executable('test-' + name, 'test_' + name + '.c', dependencies: runtime_support)
  foreach device : name in ['memory', 'pools'] ? runtime_devices : ['cpu']
    test('tensor @0@ on @1@'.format(name, device), program,
         env: {'LIB_FOLDER': meson.project_source_root() / 'lib', 'NPU_DEVICE': device},
         depends: device == 'sim' ? sim_targets : [],
         suite: 'tensor', timeout: 600)
  endforeach
endforeach
