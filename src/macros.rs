//! Scripts within Rust code.

/// A [`Script`](crate::Script) of Pig Latin, with parameters from Rust. Messages call it by its place in the Rust file.
///
/// A parameter is substituted as text, as with `-param`. Values from strangers belong in [`Job::input`](crate::Job::input).
///
/// ```
/// let script = freshet::pig!("a = LOAD 'memory:a' AS (x: int); b = FILTER a BY x > $least;", least = 1);
/// let b: Vec<freshet::Value> = freshet::Engine::new().job().script(script).input("a", [1, 2])?.collect("b")?;
/// assert_eq!(b, [freshet::json!({"x": 2})]);
/// # Ok::<(), freshet::Error>(())
/// ```
#[macro_export]
macro_rules! pig {
    ($text:expr $(, $name:ident = $value:expr)* $(,)?) => {
        $crate::Script::text($crate::Language::Pig, ::std::concat!("<", ::std::file!(), ":", ::std::line!(), ">"), $text)
            $(.parameter(::std::stringify!($name), ::std::string::ToString::to_string(&$value)))*
    };
}

/// A [`Script`](crate::Script) of Meteor, with constants from Rust. Messages call it by its place in the Rust file.
///
/// A constant is typed like a field of CSV, as with `-p`.
#[macro_export]
macro_rules! meteor {
    ($text:expr $(, $name:ident = $value:expr)* $(,)?) => {
        $crate::Script::text($crate::Language::Meteor, ::std::concat!("<", ::std::file!(), ":", ::std::line!(), ">"), $text)
            $(.parameter(::std::stringify!($name), ::std::string::ToString::to_string(&$value)))*
    };
}
