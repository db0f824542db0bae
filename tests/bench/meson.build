# SPDX-License-Identifier: MIT
executable('api-bench', 'api_bench.c', dependencies: npu_internal_dep)
executable('growth-bench', 'growth_bench.c', dependencies: npu_internal_dep)
shared_module('count-instructions', 'count_instructions.c', name_prefix: '',
              c_args: '-Wno-unused-parameter')
