# Run by CPack on the staged files, to move those that Debian keeps elsewhere.

set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
configure_file(${share}/doc/shoal/LICENSE ${share}/doc/shoal/copyright COPYONLY)
execute_process(COMMAND gzip -9n ${share}/man/man1/shoal.1 COMMAND_ERROR_IS_FATAL ANY)
