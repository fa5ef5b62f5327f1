# An ordinary Meson project. For Z:
#
#   meson setup build --cross-file "$(zsim cc -print-file-name=zsim.meson)"
#   meson test -C build

project('checksum', 'c', default_options: ['c_std=c99', 'warning_level=3'])

headers = include_directories('include')
crc = library('crc', 'src/crc.c', include_directories: headers, install: true)
checksum = executable('checksum', 'src/main.c', include_directories: headers, link_with: crc, install: true)

test('check', executable('check', 'tests/check.c', include_directories: headers, link_with: crc))
test('checksum', checksum, args: ['123456789'])
