; A `print` that was meant for debugging slows its kernel, and few compilers take a `write` there.

([(print_statement) (write_statement)] @finding
  (#set! message "output in device code")
  (#set! help "keep the value, and print it on the host"))
