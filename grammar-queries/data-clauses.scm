; Each variable that a directive maps, moves or releases, with its clause. In the grammar of tree-sitter-openacc.

((clause name: (clause_name) @clause argument: (_) @variable)
  (#any-of? @clause
    "copy" "pcopy" "present_or_copy" "copyin" "pcopyin" "present_or_copyin" "copyout" "pcopyout" "present_or_copyout"
    "create" "pcreate" "present_or_create" "no_create" "present" "deviceptr" "attach" "detach" "delete"
    "device_resident" "link" "use_device" "host" "device"))

; On a compute construct, `self` takes a condition.
(directive name: (update) self: (clause name: (_) @clause argument: (_) @variable))
