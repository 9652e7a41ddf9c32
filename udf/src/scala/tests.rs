//! What Scala code gives, and what is refused.

use freshet_plan::{Script, Span, pig_text};

/// What the last function gives without arguments, or its fault.
fn outcome(code: &str) -> String {
    let code = Span::whole(Script { name: "f.scala".into(), text: code.replace('¶', "\n") });
    let run = move || match super::functions(&[code]).map(|it| it.last().unwrap().function.body().call(&[])) {
        Ok(Ok(value)) => {
            let mut text = Vec::new();
            pig_text::write(&value, &mut text);
            String::from_utf8(text).unwrap()
        }
        Ok(Err(fault)) => fault.cause().to_owned(),
        Err(fault) => fault.message,
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(run).unwrap().join().unwrap()
}

/// Each line is code, `==>`, and what it gives. `¶` is a line break.
fn cases(table: &str) -> impl Iterator<Item = (&str, &str)> {
    table.trim().lines().map(|line| line.trim().split_once(" ==> ").unwrap())
}

#[test]
fn expressions_mean_what_they_do_in_scala() {
    let table = r#"
        1 + 2 * 3 - -7 / 2 % 2 ==> 8
        2147483647 + 1 + "," + (2147483647 + 1L) + "," + -2147483648 / -1 ==> -2147483648,2147483648,-2147483648
        1 / 2 + 1 / 2.0 + "," + (0.1f + 0.2f) + "," + 1e7 + "," + 0xFFFFFFFF ==> 0.5,0.3,1.0E7,-1
        1 < 2 == 2 < 3 && !(1 == 1.5) || 1 / 0 == 0 ==> true
        0.0 / 0 != 0.0 / 0 && "a" < "b" && 0.0 == -0.0 ==> true
        if (true) 1 else 2.5 ==> 1.0
        Math.round(-2.5) + "," + math.round(2.5f) + "," + Math.max(1, 2L) + "," + Math.abs(-1.5) ==> -2,3,2,1.5
        Math.toDegrees(math.Pi) + Math.pow(2, 3) + Math.floor(-0.5) ==> 187.0
        3.9.toInt + " 1.5f ".toDouble + "-7".toLong + 1e30.toInt ==> 2.1474836445E9
        "a😀b".length + "a😀b".reverse + "a😀b".indexOf("b") + "abc".substring(1) ==> 4b😀a3bc
        " a\u00e9\t".trim().toUpperCase.replace("A", """\n""") + true ==> \nÉtrue
        { val a = 1; { val a = 2; a } + { val b = 3; a + b } } ==> 6
        { val a = 1 +¶ 2¶ val b = (a¶ + 4)¶ b¶ .toString /* /* */ */ } // end ==> 7
        { val a = 1¶ - 2 } ==> -2
        1 % 0 ==> `f` threw ArithmeticException
        " 1".toInt ==> `f` threw NumberFormatException
        "nan".toDouble ==> `f` threw NumberFormatException
        "abc".substring(2, 1) ==> `f` threw StringIndexOutOfBoundsException"#;
    for (code, expected) in cases(table) {
        assert_eq!(outcome(&format!("def f = {code}")), expected, "{code}");
    }
}

#[test]
fn definitions_see_one_another() {
    let table = "
        def a = b * k¶val k = 2¶def b = 21L¶def f() = a ==> 42
        def s(n: Int): Double = {¶if (n < 0) return -1¶if (n == 0) 0¶else Math.sqrt({ return 5 })¶}¶def f = s(-3) + s(1) ==> 4.0
        def d(n: Int): Int = if (n == 0) 0; else 1 + d(n - 1); def f = d(998) ==> 998
        def d(n: Int): Int = if (n == 0) 0 else 1 + d(n - 1); def f = d(999) ==> `f` threw StackOverflowError
        val a: Int = a + 1; def f = a ==> `f` threw StackOverflowError";
    cases(table).for_each(|(code, expected)| assert_eq!(outcome(code), expected, "{code}"));
}

#[test]
fn what_is_beyond_the_subset_or_ill_typed_is_named() {
    let table = r#"
        def f = { var a = 1; a } ==> `var` is not in the subset
        def f(a: Int) = a match { case _ => 1 } ==> `match` is not in the subset
        import scala.math._ ==> `import` is not in the subset
        def f(a: List[Int]) = 1 ==> the type `List` is not
        def f = s"a" ==> string interpolation
        def f = 1 << 2 ==> the operator `<<`
        def f = 1 max 2 ==> the infix call of `max`
        def f = "a".split(",") ==> the method `split` of String
        def f = Math.random ==> `Math.random` is not
        def f = g(1) ==> `g` is not defined
        def f: Int = 1.5 ==> `1.5` gives Double, but Int is needed
        def f = if (true) 1 ==> `f` gives no value
        def f = true + 1 ==> `+` does not apply to (Boolean, Int)
        def f = Math.pow(2) ==> `pow` takes (Double, Double), but is given (Int)
        def f = f ==> `f` needs a result type
        def f = { return 1 } ==> `return` needs
        def f = 1; def f = 2 ==> `f` is defined twice
        def f = 2147483648 ==> too large
        def f = { 1 ==> the Scala code ends
        def f = "a ==> no closing"#;
    for (code, expected) in cases(table) {
        assert!(outcome(code).contains(expected), "{code}: {}", outcome(code));
    }
    for deep in ["(".repeat(10_000), "1 + ".repeat(10_000), format!("1{}", ".toInt".repeat(10_000))] {
        assert!(outcome(&format!("def f = {deep}")).contains("nested more than"));
    }
}
