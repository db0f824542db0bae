# SPDX-License-Identifier: MIT
cli_sources = files(
  'batch.c',
  'cli.c',
  'compile.c',
  'conv.c',
  'conv_list.c',
  'devices.c',
  'disasm.c',
  'eval.c',
  'eval_classes.c',
  'eval_report.c',
  'explain.c',
  'guard.c',
  'hints.c',
  'inputs.c',
  'labels.c',
  'members.c',
  'objects.c',
  'output_folder.c',
  'pixels.c',
  'profile.c',
  'progress.c',
  'quantize.c',
  'quantize_report.c',
  'results.c',
  'run.c',
  'run_report.c',
  'sample_files.c',
  'samples.c',
  'selftest.c',
  'session.c',
  'stack.c',
  'system_report.c',
  'text.c',
  'threads.c',
)

page = import('fs').read('quantize.html')
page = page.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
configure_file(input: 'quantize_page.h.in', output: 'quantize_page.h',
               configuration: {'PAGE': page})

cli_needs = [dependency('jansson'), dependency('threads'), dependency('zlib'), cc.find_library('m')]
cli_parts = static_library('npu-cli', cli_sources, include_directories: includes,
                           dependencies: cli_needs)
# Outside the system's own folders, the tool finds the library from where it lies itself.
tool_rpath = get_option('prefix') == '/usr' ? '' : '$ORIGIN/..' / get_option('libdir')
npu_cli = executable('npu', 'main.c', link_with: cli_parts, include_directories: includes,
                     dependencies: [libnpu_dep, cli_needs],
                     install: true, install_dir: tool_dir,
                     install_rpath: for_wheel ? '$ORIGIN/../lib' : tool_rpath)
# For tests of the tool's parts that also reach into the library.
cli_dep = declare_dependency(link_with: cli_parts, dependencies: [npu_internal_dep, cli_needs])
