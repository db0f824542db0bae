# SPDX-License-Identifier: MIT
rig = declare_dependency(
  link_with: static_library('test-rig', 'block.c', 'rig.c', include_directories: includes),
  dependencies: [sim_core, test_client, npu_internal_dep])
streams = executable('streams', 'streams.c', dependencies: rig)
arithmetic = executable('arithmetic', 'arithmetic.c', dependencies: rig)
products = executable('products', 'products.c', dependencies: rig)
registers = executable('registers', 'registers.c', dependencies: rig)
transfers = executable('transfers', 'transfers.c', dependencies: rig)
shuffler = executable('shuffler', 'shuffler.c', dependencies: rig)
residue = executable('residue', 'residue.c', dependencies: rig)

foreach board, engine : sim_boards
  if engine in sim_engines
    tree = sim_dir / board + '.dtb'
    test('arithmetic ' + board, arithmetic, args: tree, depends: sim_targets, suite: 'sim',
      timeout: 300)
    test('products ' + board, products, args: tree, depends: sim_targets, suite: 'sim',
      timeout: 300)
    test('registers ' + board, registers, args: tree, depends: sim_targets, suite: 'sim',
      timeout: 300)
    test('shuffler ' + board, shuffler, args: tree, depends: sim_targets, suite: 'sim',
      timeout: 300)
    test('transfers ' + board, transfers, args: tree, depends: sim_targets, suite: 'sim',
      timeout: 300)
    test('streams ' + board, streams, args: [tree, '500'], depends: sim_targets, suite: 'sim',
      timeout: 300)
    test('residue ' + board, residue, args: [tree, '40'], depends: sim_targets, suite: 'sim',
      timeout: 300)
  endif
endforeach

# The ring alone, in each width of beat: its columns, its rows, the beat's bytes and Parks.
foreach shape : [[4, 128, 8, 0], [16, 64, 8, 1], [32, 32, 16, 0], [64, 16, 32, 0]]
  name = 'ring-@0@'.format(shape[0])
  verilated = custom_target(name + '-verilated', input: rtl_sources,
    output: [name + '-fast.cpp', name + '-slow.cpp', name + '.h'],
    command: [verilate, '@OUTDIR@' / name, '--top-module', 'npu_weight_ring',
              '-GColumns=@0@'.format(shape[0]), '-GRows=@0@'.format(shape[1]),
              '-GBeatBytes=@0@'.format(shape[2]), '-GParks=@0@'.format(shape[3]), '@INPUT@'])
  sizes = '-DRING_COLUMNS=@0@ -DRING_ROWS=@1@ -DRING_BEAT_BYTES=@2@'.format(
    shape[0], shape[1], shape[2]).split()
  model = static_library(name, 'ring_model.cpp', verilated,
    cpp_args: untraced_args + sizes + ['-w', '-DNPU_VERILATED_HEADER="@0@.h"'.format(name)],
    link_with: untraced_runtime, override_options: verilated_options + ['optimization=0'])
  test('decoder of @0@ columns'.format(shape[0]),
    executable('decoder-@0@'.format(shape[0]), 'decoder.c', c_args: sizes, link_with: model,
      dependencies: rig),
    suite: 'sim', timeout: 120)
endforeach

test('dram', executable('test_dram', 'test_dram.c', dependencies: [sim_core, cmocka]), suite: 'sim')
test('device', executable('test_device', 'test_device.c', dependencies: [test_client, cmocka]),
  env: test_sim_env, depends: sim_targets, suite: 'sim')

soak = executable('soak', 'soak.c', dependencies: rig)
soak_board = custom_target(input: 'soak.dts', output: 'soak.dtb', command: dtc,
  depend_files: [sim_board_include, sim_board_dir / 'fpga-256.dts'], build_by_default: true)
test('soak', npu_guest, args: ['--board', soak_board, '--', soak, '500'], depends: sim_targets,
  suite: 'kselftest', timeout: 1800, is_parallel: false)
