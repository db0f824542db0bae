# SPDX-License-Identifier: MIT
generator_sources = files('generator.c', 'heads.c', 'makers.c', 'mixed.c', 'movers.c')
random_graphs = executable('random-graphs', generator_sources, 'random_graphs.c',
                           dependencies: [npu_internal_dep, cc.find_library('m')])

# Board, first seed, graphs, and their largest side, number of elements or filters.
foreach trial : [
  ['fpga-256', '0', '150', '12'],
  ['fpga-256', '1000', '12', '48'],
  ['fpga-256', '5000', '40', '2^16'],
  ['fpga-256', '7000', '14', 'ring'],
  ['fpga-256', '20000', '150', '12', 'mixed'],
  ['fpga-256', '21000', '20', '2^14', 'mixed'],
  ['fpga-256', '27000', '20', 'moves', 'mixed'],
  ['fpga-256', '22000', '4', 'ring', 'mixed'],
  ['fpga-256', '23000', '10', 'lines', 'mixed'],
  ['ultra96', '24000', '40', '12', 'mixed'],
  ['kv260', '25000', '40', '12', 'mixed'],
  ['fpga-64', '26000', '30', '12', 'mixed'],
  ['pynq-z2', '28000', '20', '12', 'mixed'],
  ['fpga-256', '12000', '20', 'lines'],
  ['fpga-256', '14000', '60', 'moves'],
  ['fpga-64', '15000', '20', 'moves'],
  ['pynq-z2', '16000', '20', 'moves'],
  ['kv260', '17000', '20', 'moves'],
  ['kv260', '13000', '8', 'lines'],
  ['fpga-64', '6000', '50', '2^14'],
  ['soc-256', '2000', '40', '12'],
  ['fpga-64', '3000', '80', '12'],
  ['pynq-z2', '4000', '50', '12'],
  ['ultra96', '8000', '50', '12'],
  ['kv260', '9000', '50', '12'],
  ['kv260', '10000', '20', '2^14'],
  ['ultra96', '11000', '20', '2^14'],
]
  if sim_targets.length() > 0 and sim_boards[trial[0]] in sim_engines
    kind = trial.length() > 4 ? [trial[3], trial[4]] : [trial[3]]
    test('-'.join(['random-graphs', trial[0]] + kind), random_graphs,
         args: ['sim:' + trial[0], trial[1], trial[2]] + kind, depends: sim_targets, suite: 'random',
         timeout: 600,
         env: ['NPU_SIM_STALL_PERCENT=25', 'NPU_SIM_RANDOM_START=1', 'NPU_SIM_CLEAR_PERIOD=2',
               'NPU_SIM_SEED=' + trial[1]])
  endif
endforeach
