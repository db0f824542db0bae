# SPDX-License-Identifier: MIT
# The other folders leave out a test whose needs are not met. So that nobody takes such a run for a
# whole one, each unmet need becomes a test here, whose name gives the reason. It fails if
# "make test" would have installed what is missing, and is skipped otherwise.
fs = import('fs')
outside = meson.project_source_root() / '../shared'
has_simulator = get_option('sim_engines').length() > 0
has_guest = has_simulator and host_machine.cpu_family() == 'x86_64'

# Whether the need is met, the suites that have it, and what is lost without it.
required = [
  [cmocka.found(), test_folders, 'most tests need libcmocka-dev, which is missing'],
  [not has_guest or kernel_tarball != '', ['kselftest', 'sim'],
   'the driver\'s tests need linux-source-6.12, which is missing'],
]
optional = [
  [not is_disabler(onednn), 'primitive', 'agreement with oneDNN, as it or OpenMP is missing'],
  [fs.is_dir(outside / 'corpus'), 'corpus', 'outside models, as there is no ../shared/corpus'],
  [fs.is_dir(outside / 'field/defaults'), ['inputs', 'runtime'],
   'files from real use, as there is no ../shared/field'],
  [fs.is_dir(outside / 'conformance'), 'conformance',
   'Android\'s cases, as there is no ../shared/conformance'],
  [fs.is_dir(outside / 'conformance/conv-shapes'), 'primitive',
   'benchdnn\'s lists, as there is no ../shared/conformance/conv-shapes'],
  [has_simulator, ['cycles', 'kselftest', 'manual', 'random', 'reference', 'sim'],
   'all that runs on an engine, as sim_engines is empty'],
  [has_guest or not has_simulator, 'kselftest', 'the driver\'s tests, as the guest needs x86-64'],
  [get_option('b_sanitize') == 'none', ['inspect', 'primitive', 'quantize', 'runtime'],
   'failing allocations and forks, as a sanitizer is on'],
  [not meson.is_cross_build(), 'import',
   'the importer\'s scripts, as this is a cross build'],
]
foreach board, engine : has_simulator ? sim_boards : {}
  optional += [[engine in sim_engines, ['random', 'sim'] + (engine == 'fpga-256' ? ['cycles'] : []),
                'the board @0@, as sim_engines lacks @1@'.format(board, engine)]]
endforeach

# Meson takes a status of 77 for a skip.
foreach status, needs : {'1': required, '77': optional}
  foreach need : needs
    if not need[0]
      test(need[2], find_program('sh'), args: ['-c', 'echo "$0"; exit ' + status, need[2]],
           suite: need[1])
    endif
  endforeach
endforeach
