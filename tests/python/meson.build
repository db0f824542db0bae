# SPDX-License-Identifier: MIT
package_environment = tool_environment + {
  'PYTHONPATH': meson.project_build_root() / 'python:' + tool_environment['PYTHONPATH'],
  'NPU_TEST_DEVICE': 'sim' in runtime_devices and 'fpga-256' in sim_engines ? 'sim' : 'cpu',
}
# Python can load neither another architecture's library nor one that needs a sanitizer's runtime.
if not meson.is_cross_build() and get_option('b_sanitize') == 'none'
  names = ['package', 'structs', 'missing_packages']
  foreach name : names + (package_environment['NPU_TEST_DEVICE'] == 'sim' ? ['manual'] : [])
    test('Python ' + name, debian_python, args: files('test_' + name + '.py'),
         env: package_environment, depends: [libnpu, sim_targets], suite: 'python', timeout: 600)
  endforeach
endif
