# SPDX-License-Identifier: MIT
# Everything that the simulator loads lies in one folder, here and once installed.
sim_dir = meson.current_build_dir()
sim_install_dir = library_dir / 'npu'
# Each board, and its engine.
sim_boards = {'fpga-256': 'fpga-256', 'soc-256': 'fpga-256', 'fpga-64': 'fpga-64',
              'pynq-z2': 'pynq-z2', 'ultra96': 'ultra96', 'kv260': 'kv260'}
sim_engines = []
foreach choice : get_option('sim_engines')
  engine = sim_boards.get(choice, 'fpga-' + choice)
  sim_engines += engine in sim_engines ? [] : engine
endforeach
sim_board_dir = meson.project_source_root() / 'hw/boards'
sim_board_include = files('../hw/boards/sim-board.dtsi')
dtc = [find_program('dtc'), '-i', sim_board_dir, '-O', 'dtb', '-o', '@OUTPUT@', '@INPUT@']

foreach board, engine : sim_boards
  sim_targets += custom_target(input: sim_board_dir / board + '.dts', output: board + '.dtb',
    command: dtc, depend_files: sim_board_include, install: true, install_dir: sim_install_dir)
endforeach
if not for_wheel
  install_data(sim_board_include, install_dir: get_option('datadir') / 'npu')
endif

sim_needs = [cc.find_library('fdt'), dependency('dl'), dependency('threads')]
sim_core = declare_dependency(
  link_with: static_library('npu-sim-core', 'board.c', 'dram.c', 'engine.c', 'device/space.c',
    include_directories: includes, dependencies: sim_needs, pic: true,
    gnu_symbol_visibility: 'hidden'),
  include_directories: includes, dependencies: sim_needs)

sim_targets += shared_module('npu-sim',
  'device/buffer.c', 'device/cache.c', 'device/common.c', 'device/device.c', 'device/fence.c',
  'device/job.c', 'device/syncobj.c',
  name_prefix: '', dependencies: sim_core, gnu_symbol_visibility: 'hidden',
  install: true, install_dir: sim_install_dir)

add_languages('cpp', native: false)
verilator_include = run_command(find_program('verilator'), '--getenv', 'VERILATOR_ROOT',
  check: true).stdout().strip() / 'include'
verilate = find_program('verilate')
covered = get_option('b_coverage')
verilator_args = ['-isystem', verilator_include, '-isystem', verilator_include / 'vltstd',
                  '-fcf-protection=none', '-fno-stack-protector', '-DVM_SC=0',
                  '-DVM_COVERAGE=@0@'.format(covered.to_int())]
verilated_options = ['warning_level=0', 'debug=false', 'b_sanitize=none', 'b_coverage=false']

foreach traced : get_option('sim_trace') ? [false, true] : [false]
  suffix = traced ? '-trace' : ''
  cpp_args = verilator_args + ['-DVM_TRACE=@0@'.format(traced.to_int())]
  needs = [dependency('threads')] + (traced ? [dependency('zlib')] : [])
  runtime_sources = []
  foreach name : ['verilated', 'verilated_threads'] + (traced ? ['verilated_fst_c'] : []) + (
      covered ? ['verilated_cov'] : [])
    runtime_sources += verilator_include / name + '.cpp'
  endforeach
  runtime = static_library('verilated' + suffix, runtime_sources, cpp_args: cpp_args + ['-w'],
    override_options: verilated_options + ['optimization=1'], gnu_symbol_visibility: 'hidden',
    pic: true)
  if not traced
    untraced_args = cpp_args
    untraced_runtime = runtime
  endif

  foreach engine : sim_engines
    name = 'npu-engine-' + engine + suffix
    verilated = custom_target(name + '-verilated', input: [rtl_sources, 'npu_sim_top.sv'],
      output: [name + '-fast.cpp', name + '-slow.cpp', name + '.h'],
      command: [verilate, '@OUTDIR@' / name, '--top-module', 'npu_sim_top',
                '-GEngine="@0@"'.format(engine),
                traced ? ['--trace-fst', '--trace-structs', '--assert'] : [],
                covered ? ['--coverage-line'] : [], '@INPUT@'])
    start_up = static_library(name + '-slow', verilated[1], cpp_args: cpp_args + ['-w'],
      override_options: verilated_options + ['optimization=0'], gnu_symbol_visibility: 'hidden',
      pic: true)
    clocked = static_library(name + '-fast', verilated[0],
      cpp_args: cpp_args + ['-w', '-include', meson.current_source_dir() / 'verilated_shortcuts.h'],
      override_options: verilated_options + ['optimization=' + (traced ? '1' : '3')],
      gnu_symbol_visibility: 'hidden', pic: true)
    sim_targets += shared_module(name, 'model.cpp', verilated[2], name_prefix: '',
      cpp_args: cpp_args + ['-DNPU_VERILATED_HEADER="@0@.h"'.format(name),
                            '-DNPU_COVERAGE_DIR="@0@"'.format(sim_dir)],
      include_directories: includes, link_whole: [clocked, start_up], link_with: runtime,
      dependencies: needs, override_options: verilated_options, gnu_symbol_visibility: 'hidden',
      install: true, install_dir: sim_install_dir)
  endforeach
endforeach

# User-Mode Linux exists only for x86.
npu_guest = disabler()
if host_machine.cpu_family() == 'x86_64' and not for_wheel
  sim_targets += executable('npu-bridge', 'guest/bridge.c', 'guest/vhost.c', dependencies: sim_core,
    install: true, install_dir: sim_install_dir)
  npu_guest = find_program(configure_file(input: 'guest/npu-guest.in', output: 'npu-guest',
    configuration: {
      'SIM_DIR': '.',
      'SCRIPT_DIR': meson.current_source_dir() / 'guest',
      'MODULE_DIR': meson.project_source_root(),
    }))
  subdir('guest')
endif
