# SPDX-License-Identifier: MIT
library_sources += files(
  'check.c',
  'explanation.c',
  'explanation_report.c',
  'listing.c',
  'profile.c',
  'profile_json.c',
  'profile_report.c',
  'report.c',
  'selftest.c',
  'short_name.c',
  'state.c',
  'twin.c',
)

page = import('fs').read('profile.html')
page = page.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
configure_file(input: 'profile_page.h.in', output: 'profile_page.h', configuration: {'PAGE': page})
