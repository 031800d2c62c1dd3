use super::*;

fn template(text: &str) -> Vec<String> {
    lines("a.fypp", text)
}

fn given(text: &str, defines: &[&str]) -> Preprocessed {
    let options = Options { defines: defines.iter().map(|&define| define.into()).collect(), ..Options::default() };
    run_with(&[("a.fypp", text)], &options).unwrap()
}

#[test]
fn a_loop_is_read_for_every_item() {
    let text =
        "#! c\n#:set DIMS = [(1, 'x'), &\n & (2, 'y')]\n#:for N, D in DIMS\nq_${D}$(${N + 1}$) = ${what}$\n#:endfor";
    assert_eq!(template(text), ["q_x(2) = fypp_value", "q_y(3) = fypp_value"]);
    assert_eq!(template("#:for N in WHAT\non = .${N}$.\n#:endfor"), ["on = .true."]);
    assert_eq!(origin("a.fypp", text, "q_y"), "q_${D}$");
}

#[test]
fn a_repeated_directive_line_counts_once_and_as_live_if_it_ever_is() {
    let text = "#:for N in [1, 2, 3]\n#:if N > 1\n!$acc wait(${N}$)\n#:endif\n#:endfor";
    assert_eq!(template(text), ["dead", "acc wait(2)", "acc wait(3)"]);
    let text = "!$acc data &\n#:if False\n!$acc copy(a)\n#:else\n!$acc copy(b)\n#:endif";
    assert_eq!(template(text), ["acc data copy(b)", "dead"]);
}

#[test]
fn flags_set_variables() {
    let text = "#:if KEEP\na\n#:endif\n#:if defined('KIND') and KIND == 'sp'\nb\n#:endif";
    assert_eq!(show(&given(text, &["KEEP=0", "KIND='sp'"])), ["b"]);
    assert_eq!(show(&given(text, &["KEEP", "KIND=dp"])), ["a"]);
}

#[test]
fn a_string_that_the_build_sets_has_one_value_and_the_others_are_offered() {
    let text = "#:if C == 'a'\none\n#:elif C in ['b', 'c']\ntwo\n#:endif\n#:if C == 'd'\nthree\n#:endif";
    let guessed = given(text, &[]);
    assert_eq!(show(&guessed), ["one"]);
    assert_eq!(guessed.template_alternatives, ["C='b'", "C='c'", "C='d'", "C='fypp_value'"]);
    assert_eq!(given(text, &["C='b'"]).template_alternatives, [""; 0]);
    assert_eq!(template("#:if C == 'a'\none\n#:elif C == 'b'\n!$acc wait\n#:endif"), ["acc wait"]);
}

#[test]
fn expressions_are_pythons() {
    for (expression, value) in [
        ("1 == True and 0 < 1 < 2 != 3", "true"),
        ("-7 // 2, -7 % 2, -2 ** 2", "(-4, 1, -4)"),
        ("' a,b '.strip().split(',')[::-1]", "['b', 'a']"),
        ("'abcd'[1:-1] + 'x' * 2", "bcxx"),
        ("'_'.join(str(i * j) for i in range(1, 3) for j in (2, 3) if i != j)", "2_3_6"),
        ("'{}{n}{0}'.format(1, n='b') + '%s%d' % ('c', 2) + f'{1 + 1}'", "1b1c22"),
        ("[k for k, v in {'a': 0, 'b': 1}.items() if v]", "['b']"),
        ("next(i for i, c in enumerate('a(b') if c == '(')", "1"),
        ("(lambda a, b: max(a, b))(1, 2) if isinstance('', str) else 0", "2"),
        ("re.sub(',(?![^(]*\\\\))', '+', 'a(1,2),b')", "a(1,2)+b"),
        ("open('file').read()", "fypp_value"),
        ("1 // 0", "fypp_value"),
    ] {
        assert_eq!(template(&format!("x = ${{{expression}}}$")), [format!("x = {value}")], "{expression}");
    }
}

#[test]
fn a_macro_can_build_a_directive_around_a_body_that_keeps_its_places() {
    let text = "#:def LIST(*names)\n#:set kept = []\n#:for name in names\n$:kept.append(name.lower())\n#:endfor\n\
                $:'copy(' + ','.join(kept) + ')'\n#:enddef\n\
                #:def DATA(code, name=None)\n$:'!$acc data ' + LIST(name, 'B').strip()\n$:code\n!$acc end data\n#:enddef\n\
                #:call DATA(name='A')\ninner = 1\n#:endcall";
    assert_eq!(template(text), ["acc data copy(a,b)", "inner = 1", "acc end data"]);
    assert_eq!(origin("a.fypp", text, "inner"), "inner");
    assert_eq!(origin("a.fypp", text, "copy"), "#:call DATA(name='A')");
}

#[test]
fn an_unclosed_block_and_endless_work_are_refused() {
    let refusal = |text: &str| run_with(&[("a.fypp", text)], &Options::default()).err().unwrap();
    assert_eq!(refusal("x\n#:if A\n#:for i in B\n#:endif"), "a `#:for` has no `#:endfor`, at a.fypp:3");
    assert!(refusal(&("#:for i in range(999)\n".repeat(4) + &"#:endfor\n".repeat(4))).contains("over the limit"));
}

#[test]
fn a_known_condition_is_obeyed() {
    assert_eq!(template("#:set N = 2\n#:if N > 2\na\n#:elif N in range(3)\nb\n#:else\nc\n#:endif"), ["b"]);
}

#[test]
fn an_unknown_condition_keeps_the_most_directives_and_goes_one_way() {
    let text =
        "#:if SLOW\na\n#:else\nb\n#:endif\n#:if not SLOW\n!$acc wait\n#:endif\n#:if f(1) > 2\nc\n#:else\nd\n#:endif";
    assert_eq!(template(text), ["b", "acc wait", "c"]);
    assert_eq!(template("#:if GPU\n!$acc wait\n#:else\na\n#:endif"), ["acc wait"]);
}

#[test]
fn macros_expand_where_they_are_called() {
    let macros = "#:def NEW(*items)\nallocate(${', '.join(items)}$)\n#:for item in items\n!$acc enter data create(${item}$)\n\
                  #:endfor\n#:enddef\n#:def SAY(what, unit = None)\nwrite(${unit or '*'}$) ${what}$\n#:enddef SAY";
    let main = "#:include 'm.fypp'\n@:NEW(a(1, 2), &\n b(3))\n@:SAY({x, y})\n$:SAY('z', unit=6)";
    let result = run_with(&[("a.fypp", main), ("m.fypp", macros)], &Options::default()).unwrap();
    let expected = [
        "allocate(a(1, 2), b(3))",
        "acc enter data create(a(1, 2))",
        "acc enter data create(b(3))",
        "write(*) x, y",
        "write(6) z",
    ];
    assert_eq!(show(&result), expected);
    assert_eq!(&main[result.entries[1].span.range()], "@:NEW(a(1, 2), &\n b(3))");
    assert_eq!(template(macros), [""; 0]);
}

#[test]
fn a_call_that_needs_python_is_missing_with_its_names() {
    assert_eq!(template("@:MAP(A)\n$:MAP('b')"), ["missing map(a)", "missing map( b )"]);
    assert_eq!(template("#:def MAP(x)\n$:helper(x)\n#:enddef\n@:MAP(c)"), ["missing map(c)"]);
}

#[test]
fn commands_and_calls_work_inside_a_line() {
    assert_eq!(template("x = #{if 1 > 2}#1#{else}#2#{endif}##{for i in [3, 4]}# + ${i}$#{endfor}#"), ["x = 2 + 3 + 4"]);
    assert_eq!(template("#:def M(a)\nf(${a}$)\n#:enddef\nx = @{M(y)}@ + ${M('z')}$"), ["x = f(y) + f(z)"]);
}

#[test]
fn a_list_can_be_repeated() {
    assert_eq!(template("real :: a(${','.join([':'] * 2)}$)"), ["real :: a(:,:)"]);
}
