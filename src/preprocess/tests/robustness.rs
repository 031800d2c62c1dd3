use super::*;
use crate::preprocess::Outlines;

const SAMPLE: &str = "#include \"h.h\"\n#define F(a, ...) g(#a, a##b, __VA_ARGS__) /* c */\n#if defined(A) || (2 > 1 ? 3 : 4)\n\
    10 x = F(1, & ! c\n & 2); y = 'a&\n&b'\n#else\n!$acc data &\n#endif\n!$acc& copy(a)\nc$acc+async\n      call f(3Ha'b,\n     &1)\n\
    \tx = 1\n!$omp do\n#:def M(a, *b)\n#:for c in b\nz = ${a + c}$\n#:endfor\n#:enddef\n#:if not X\n@:M(1, 2)\n$:M('x', [1][0])\n#:endif\n";

fn refusal(files: &[(&str, &str)]) -> String {
    run_with(files, &Options::default()).err().unwrap()
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let text = "#define N \\\n 2\nx = N + &\n 1 ! e\n!$acc wait &\n!$acc async\n";
    let expected = ["x = 2 + 1", "acc wait async"];
    for saved in
        [format!("\u{feff}{text}"), text.replace('\n', "\r\n"), text.replace(' ', "\t"), text.trim_end().into()]
    {
        assert_eq!(free(&saved), expected);
    }
    let latin1 = Sources::new(vec![SourceFile::in_memory(
        "a.f90".into(),
        bstr::ByteSlice::replace(text.as_bytes(), "! e", b"! \xE9"),
    )]);
    assert_eq!(show(&preprocess(&latin1, crate::source::FileId(0), &Options::default()).unwrap()), expected);
}

#[test]
fn other_encodings_are_refused_by_name() {
    assert!(refusal(&[("a.f90", "x\0=\0y\0")]).contains("UTF-16"));
    assert!(refusal(&[("a.f90", "\x7fELF\0\0")]).contains("binary"));
    assert!(refusal(&[("a.f90", "x = 1\r!$acc wait\r")]).contains("CR alone"));
}

#[test]
fn endless_includes_are_refused() {
    assert!(refusal(&[("a.f90", "include 'b.h'"), ("b.h", "include 'a.f90'")]).contains("includes itself"));
    let guarded = "#ifndef SEEN\n#define SEEN\n#include \"a.f90\"\nx\n#endif";
    assert_eq!(free(guarded), ["x"]);
    let texts: Vec<_> = (0..40).map(|n| (format!("{n}.h"), format!("include '{}.h'\n", n + 1).repeat(2))).collect();
    let files: Vec<_> = texts.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
    assert!(refusal(&files).contains("includes and templates"));
    assert!(refusal(&[("a.fypp", "#:def M()\n@:M()\n#:enddef\n@:M()")]).contains("nested"));
}

#[test]
fn runaway_macros_and_statements_are_refused() {
    let chain = |length, body: fn(u32) -> String| {
        (0..length).map(|n| format!("#define M{n} {}\n", body(n + 1))).collect::<String>() + "M0"
    };
    assert!(refusal(&[("a.f90", &chain(60, |n| format!("M{n} M{n}")))]).contains("macro expansion"));
    assert!(refusal(&[("a.f90", &chain(1000, |n| format!("M{n}")))]).contains("nested"));
    assert!(refusal(&[("a.f90", &format!("#if {}", "(".repeat(100_000)))]).contains("nested"));
    assert!(refusal(&[("a.f90", &format!("{} &\n", "x".repeat(1000)).repeat(5000))]).contains("statement's length"));
}

#[test]
fn mutated_input_gives_spans_inside_the_files() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..20_000 {
        let mut bytes = SAMPLE.as_bytes().to_vec();
        for _ in 0..random.usize(1..12) {
            let (at, from) = (random.usize(..bytes.len()), random.usize(..SAMPLE.len()));
            let piece = SAMPLE.bytes().skip(from).take(random.usize(..12));
            bytes.splice(at..bytes.len().min(at + random.usize(..8)), piece);
        }
        bytes.truncate(random.usize(..bytes.len() * 4));
        let name = ["a.f", "a.f90", "a.fpp"][round % 3];
        let header = SourceFile::in_memory("h.h".into(), "#define x y &\n".into());
        let sources = Sources::new(vec![SourceFile::in_memory(name.into(), bytes), header]);
        let files: Vec<_> = sources.ids().collect();
        let form = (round % 4 == 0).then_some(crate::preprocess::SourceForm::Fixed);
        let options = Options { form, line_length: (round % 5 == 0).then(|| random.u32(..20)), ..Options::default() };
        if round % 10 == 0 {
            Outlines::new(&sources, &options).branches(&files).guards(&options, |_| false);
        }
        let Ok(result) = preprocess(&sources, files[0], &options) else { continue };
        for line in result.lines() {
            let length = line.text.len() as u32;
            for span in [line.span, line.span_of(0, length), line.span_of(length / 2, length)] {
                assert!(
                    span.start <= span.end && span.end as usize <= sources[span.file].bytes().len(),
                    "round {round}"
                );
            }
        }
    }
}

#[test]
fn no_directive_line_is_lost() {
    let pieces = [
        "!$acc a",
        "!$acc a &",
        "!$acc& a",
        "!$acc ! c",
        "!$omp a &",
        "x",
        "x &",
        "#if 0",
        "#if 1",
        "#else",
        "#endif",
        "!$acc F(",
        "!$acc )",
    ];
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..5000 {
        let chosen: Vec<_> = (0..12).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let text = format!("#define F(a) a\n{}{}", chosen.join("\n"), "\n#endif".repeat(chosen.len()));
        let result = run("a.f90", &text);
        let spans = result.lines().flat_map(|line| line.origins().chain([line.span]));
        let line_at = |offset: usize| text[..offset].matches('\n').count();
        let kept: Vec<_> = spans.map(|span| line_at(span.start as usize)).collect();
        // The arguments of a macro stand at its name.
        let plain = text.lines().enumerate().take_while(|(_, line)| !line.ends_with("F("));
        for (number, _) in plain.filter(|(_, line)| line.starts_with("!$acc") && line.contains(" a")) {
            assert!(kept.contains(&number), "line {number} of {text}");
        }
    }
}
