//! Who uses each value of a tidy body.

use super::{Body, Value};

pub struct Users {
    users: Vec<Value>,
    starts: Vec<u32>,
}

impl Users {
    pub fn new(body: &Body) -> Self {
        let mut starts = vec![0; body.insts.len() + 2];
        body.iter().flat_map(|(_, inst)| &inst.args).for_each(|arg| starts[arg.index() + 2] += 1);
        (2..starts.len()).for_each(|n| starts[n] += starts[n - 1]);
        let mut users = vec![Value::default(); starts[starts.len() - 1] as usize];
        for (user, inst) in body.iter() {
            for arg in &inst.args {
                users[starts[arg.index() + 1] as usize] = user;
                starts[arg.index() + 1] += 1;
            }
        }
        Self { users, starts }
    }

    /// In order, and once for each argument that names the value.
    pub fn of(&self, value: Value) -> &[Value] {
        &self.users[self.starts[value.index()] as usize..self.starts[value.index() + 1] as usize]
    }
}
