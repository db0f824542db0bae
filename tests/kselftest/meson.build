# SPDX-License-Identifier: MIT
test_client = declare_dependency(
  link_with: static_library('test-client', 'client.c', 'guest.c', 'job.c',
    include_directories: includes),
  include_directories: includes, dependencies: [dependency('dl'), dependency('threads')])
test_sim_env = {'NPU_TEST_SIM': sim_dir / 'npu-sim.so'}

kernel_tarball = run_command('../../sim/guest/find-source', check: false).stdout().strip()
if kernel_tarball == ''
  subdir_done()
endif

harness_folder = import('fs').name(kernel_tarball).split('.tar.')[0] / 'tools/testing/selftests'
harness = custom_target('kselftest-harness', output: ['kselftest.h', 'kselftest_harness.h'],
  command: ['tar', '-xmf', kernel_tarball, '-C', '@OUTDIR@', '--strip-components=4', '--occurrence',
            harness_folder / 'kselftest.h', harness_folder / 'kselftest_harness.h'])
two_engines = custom_target(input: 'two-engines.dts', output: 'two-engines.dtb', command: dtc,
  depend_files: [sim_board_include, sim_board_dir / 'fpga-256.dts'], build_by_default: true)

kselftests = []
foreach name, portable : {'ioctl': true, 'fence': true, 'fault': true, 'clients': false,
                          'platform': false, 'memory': false, 'charge': false}
  # The harness's macros compare mixed signs and leave parameters unused.
  program = executable(name + '_test', name + '_test.c', harness, dependencies: test_client,
    override_options: ['warning_level=1'])
  kselftests += program
  if portable
    test('sim-' + name, program, env: test_sim_env, depends: sim_targets, suite: 'sim', timeout: 120)
  endif
endforeach
random_ioctls = executable('random_ioctls', 'random_ioctls.c', dependencies: test_client)

# The first run builds the kernel. The tests wait on real time, so they run alone.
in_guest = ['--board', two_engines, '--memory', '256M']
foreach name, arguments : {
  'debug': ['--debug', '--', files('run'), kselftests],
  'render-node': ['--render-node', '--', files('run'), kselftests],
  'random-ioctls': ['--debug', '--', random_ioctls, '8'],
}
  test(name, npu_guest, args: in_guest + arguments, depends: sim_targets, suite: 'kselftest',
    timeout: 1800, is_parallel: false)
endforeach

test('npu-guest', files('test-npu-guest'), args: sim_dir / 'npu-guest', depends: sim_targets, suite: 'kselftest',
  timeout: 1800, is_parallel: false)
test('same as sim', files('test_same_as_sim.py'), depends: sim_targets, suite: 'kselftest',
  args: [meson.project_build_root(), files('../../demo/fashion_int8.tflite')], timeout: 1800,
  is_parallel: false)
