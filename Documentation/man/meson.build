# SPDX-License-Identifier: MIT
install_man('libnpu.3')

# The tools' pages are their --help, so a cross build has none.
if meson.is_cross_build()
  subdir_done()
endif
pages = [
  ['npu', npu_cli, '', 'run neural networks on an FPGA engine, its simulation or the CPU'],
  ['npu-run', npu_cli, 'run', 'run a model on pictures or .npy files'],
  ['npu-compile', npu_cli, 'compile', 'compile a model and store the program'],
  ['npu-quantize', npu_cli, 'quantize', 'convert a float model to integers'],
  ['npu-eval', npu_cli, 'eval', 'measure accuracy, or compare two models'],
  ['npu-explain', npu_cli, 'explain', 'show where each operation runs, and why'],
  ['npu-profile', npu_cli, 'profile', 'measure where the cycles go'],
  ['npu-disasm', npu_cli, 'disasm', 'print the command streams of a model'],
  ['npu-conv', npu_cli, 'conv', 'check and time convolutions from benchdnn lists'],
  ['npu-devices', npu_cli, 'devices', 'list the devices and what they can do'],
  ['npu-selftest', npu_cli, 'selftest', 'test an engine and its wiring'],
]
if sim_targets.length() > 0
  pages += [['npu-guest', files('../../sim/guest/npu-guest.in'), '',
             'run a command in a guest with the driver and the RTL']]
endif

help_to_man = find_program('help-to-man')
foreach page : pages
  custom_target(output: page[0] + '.1', input: page[1], capture: true,
    command: [help_to_man, page[0], page[3], meson.project_version(), '@INPUT@',
              page[2]],
    install: true, install_dir: get_option('mandir') / 'man1')
endforeach
