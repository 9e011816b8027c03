//! Atomic and volatile accesses, and the order that they create together with fences.
//!
//! A strong write publishes at its address all that its thread knew at its last fence. A strong
//! read learns what is published there.

use std::collections::HashMap;
use std::hash::Hash;

use super::Checked;
use super::storage::{Payload, Request};
use super::warp::Context;
use crate::check::{Clock, Scope, Touch};
use crate::error::Space;
use crate::memory::lock;
use crate::program::{Atomic, Strong};
use crate::registers::{Mask, WARP, first_lane, lanes};

impl Context<'_> {
    pub fn fence(&mut self, scope: Scope, mask: Mask) {
        self.order
            .fence(self.warp.index, self.warp.completed(mask), scope);
    }

    pub fn load_strong(
        &mut self,
        request: Request,
        strong: Strong,
        payload: &mut Payload,
    ) -> Checked {
        self.warp.polls += 1;
        self.one_by_one(request, strong, |context, request| {
            context.acquire(request, strong.scope);
            context.load(request, Touch::StrongRead, payload)
        })
    }

    pub fn store_strong(&mut self, request: Request, strong: Strong, payload: &Payload) -> Checked {
        self.one_by_one(request, strong, |context, request| {
            context.publish(request, strong.scope, false);
            context.store(request, Touch::StrongWrite, payload)
        })
    }

    pub fn atomic(&mut self, atomic: &Atomic, mask: Mask) -> Checked {
        let request = self.request(atomic.address, atomic.bytes, mask)?;
        let [b, c] = atomic
            .operands
            .map(|reg| self.warp.registers.read_bits(reg));
        let (mut payload, mut old, mut changed) = (Payload::default(), [0; WARP], false);
        self.one_by_one(request, atomic.strong, |context, request| {
            let lane = first_lane(request.mask);
            if atomic.old.is_some() {
                context.acquire(request, atomic.strong.scope);
            }
            context.load_unrecorded(request, &mut payload)?;
            let [low, high, ..] = payload[lane].map(u64::from);
            old[lane] = (high << 32 | low) & u64::MAX >> (64 - 8 * atomic.bytes);
            let new = (atomic.update)(old[lane], b[lane], c[lane]);
            changed |= new != old[lane];
            payload[lane] = [new as u32, (new >> 32) as u32, 0, 0];
            context.publish(request, atomic.strong.scope, true);
            context.store(request, Touch::Update, &payload)
        })?;
        self.warp.polls += u32::from(!changed);
        if let Some(dest) = atomic.old {
            self.warp.registers.write_bits(dest, &old, mask);
        }
        Ok(())
    }

    /// Makes each lane's access in turn, with no other strong access in between.
    fn one_by_one(
        &mut self,
        mut request: Request,
        strong: Strong,
        mut access: impl FnMut(&mut Self, &Request) -> Checked,
    ) -> Checked {
        if strong.release {
            self.fence(strong.scope, request.mask);
        }
        let memory = self.grid.memory;
        let _exclusive = (request.space == Space::Global).then(|| memory.exclude_strong_accesses());
        lanes(request.mask).try_for_each(|lane| {
            request.mask = 1 << lane;
            access(self, &request)
        })
    }

    fn acquire(&mut self, request: &Request, scope: Scope) {
        let address = request.first_address();
        if let Some(clock) = self.cluster.blocks[request.rank]
            .published
            .get(&(request.space, address))
        {
            self.order.acquire(request.warp, request.mask, clock);
        }
        if (request.space, scope) == (Space::Global, Scope::Device)
            && let Some(clock) = lock(&self.grid.published).get(&address)
        {
            self.order.acquire(request.warp, request.mask, clock);
        }
    }

    /// An atomic `extends` what earlier writes have published; a store replaces it.
    fn publish(&mut self, request: &Request, scope: Scope, extends: bool) {
        let address = request.first_address();
        let view = self.order.view(request.warp, request.mask);
        post(
            &mut self.cluster.blocks[request.rank].published,
            (request.space, address),
            view.fenced(Scope::Block),
            extends,
        );
        if (request.space, scope) == (Space::Global, Scope::Device) {
            post(
                &mut lock(&self.grid.published),
                address,
                view.fenced(Scope::Device),
                extends,
            );
        }
    }
}

fn post<K: Hash + Eq>(published: &mut HashMap<K, Clock>, location: K, news: &Clock, extends: bool) {
    if !extends {
        published.remove(&location);
    }
    if !news.is_empty() {
        published.entry(location).or_default().join(news);
    }
}
