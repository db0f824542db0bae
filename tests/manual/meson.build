# SPDX-License-Identifier: MIT
manual_pages = []
foreach page : ['getting-started', 'ci', 'cli', 'quantizing', 'programs', 'profiling', 'guest',
                'inputs', 'inspecting', 'primitives']
  manual_pages += files('../../Documentation' / page + '.rst')
endforeach

if sim_targets.length() > 0
  test('the manual, once installed', debian_python,
    args: [files('test_manual.py'), meson.project_build_root(), manual_pages],
    suite: 'manual', timeout: 1800, is_parallel: false)
endif
