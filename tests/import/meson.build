# SPDX-License-Identifier: MIT
past_limits = executable('past-limits', 'past_limits.c', dependencies: npu_internal_dep)
if not meson.is_cross_build()
  foreach name : ['import', 'limits']
    test(name, debian_python, depends: [npu_cli, past_limits], suite: 'import', timeout: 600,
         args: ['-B', files('test_' + name + '.py')],
         env: tool_environment)
  endforeach
  if import('fs').exists(meson.project_source_root() / '../shared/field/cases.tsv')
    foreach device : runtime_devices
      test('field cases on ' + device, debian_python, args: [files('test_field.py'), device],
           depends: [npu_cli, device == 'sim' ? sim_targets : []], env: tool_environment,
           suite: 'import', timeout: 900)
    endforeach
  endif
endif
