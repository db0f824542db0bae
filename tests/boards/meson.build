# SPDX-License-Identifier: MIT
# The overlays, applied. "make lint" holds the results against the binding.
boards = meson.project_source_root() / 'hw/boards'
compile_tree = [find_program('dtc'), '-@', '-d', '@DEPFILE@', '-O', 'dtb', '-o', '@OUTPUT@', '@INPUT@']
board_trees = []
foreach board, family : {'kv260': 'zynqmp', 'ultra96': 'zynqmp', 'pynq-z2': 'zynq7000'}
  base = custom_target(input: family + '.dts', output: board + '.base', depfile: board + '.base.d',
    command: compile_tree)
  overlay = custom_target(input: boards / board / 'overlay.dtso', output: board + '.dtbo',
    depfile: board + '.dtbo.d', command: compile_tree)
  board_trees += custom_target(input: [base, overlay], output: board + '.dtb',
    command: [find_program('fdtoverlay'), '-o', '@OUTPUT@', '-i', '@INPUT@'], build_by_default: true)
endforeach

test('board files', debian_python, args: [files('test_boards.py'), meson.current_build_dir()],
  depends: board_trees, suite: 'boards', timeout: 120)
test('open tools', debian_python, args: ['-B', files('test_open_tools.py')], suite: 'boards')
