//! Spins under a generic function, a trait's method and a module's function.

use std::sync::atomic::{AtomicU64, Ordering};

static TURNS: AtomicU64 = AtomicU64::new(0);

mod shapes {
    use super::{Ordering, TURNS};

    pub trait Shape {
        fn area(&self);
    }

    pub struct Circle;

    impl Shape for Circle {
        #[inline(never)]
        fn area(&self) {
            count();
            TURNS.fetch_add(1, Ordering::SeqCst);
        }
    }

    #[inline(never)]
    fn count() {
        while TURNS.fetch_add(1, Ordering::SeqCst) < 50_000_000 {}
    }
}

#[inline(never)]
fn measure<S: shapes::Shape>(shape: &S) {
    shape.area();
    TURNS.fetch_add(2, Ordering::SeqCst);
}

fn main() {
    measure(&shapes::Circle);
    TURNS.fetch_add(3, Ordering::SeqCst);
}
