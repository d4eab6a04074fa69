// Waits below a generic method and an inlined function.
mod shop {
    pub struct Till<T>(pub T);

    #[inline(always)]
    fn count() {
        println!("ready");
        std::thread::sleep(std::time::Duration::from_secs(600));
    }

    impl<T: Copy> Till<T> {
        #[inline(never)]
        pub fn wait(&self) -> T {
            count();
            unsafe { std::ptr::read_volatile(&self.0) }
        }
    }
}

fn main() {
    std::process::exit(shop::Till(std::env::args().count() as i32).wait());
}
