# SPDX-License-Identifier: MIT
vectorised_sources += files(
  'conv_setup.c',
  'convolution.c',
  'cpu.c',
  'kernel.c',
  'pack.c',
  'reals.c',
  'wide.c',
)

# These two are built once for each instruction set, and chosen at run time.
simd_args = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  simd_args += {
    'avx2': ['-DNPU_SIMD_AVX2', '-mavx2', '-mfma'],
    'avx512': ['-DNPU_SIMD_AVX512', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mavx512vnni',
               '-mfma'],
  }
endif
foreach name, args : simd_args
  library_parts += static_library('npu-' + name, 'simd.c', 'simd_reals.c',
                                  c_args: args + ['-ffp-contract=fast'],
                                  override_options: vectorised_options,
                                  include_directories: includes, pic: true)
endforeach
