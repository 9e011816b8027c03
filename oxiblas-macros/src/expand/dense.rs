//! Wraps a `#[gpu_epilogue]` in the kernels that end a dense product.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{parse_quote, parse_quote_spanned};

use super::kernel::Family;
use super::launcher::own;
use super::oxiblas;
use super::wrapper::{Added, Wrapped};

/// The modules that the wrappers are written in terms of.
pub fn modules() -> [TokenStream; 9] {
    let oxiblas = oxiblas();
    [
        quote!(#oxiblas::dense::gemm::finish),
        quote!(#oxiblas::dense::gemm::product),
        quote!(#oxiblas::dense::gemm::tiling),
        quote!(#oxiblas::dense::gemm::packed_product),
        quote!(#oxiblas::dense::gemm::packing),
        quote!(#oxiblas::dense::gemm::short_product),
        quote!(#oxiblas::dense::gemm::split_product),
        quote!(#oxiblas::dense::modular::join),
        quote!(#oxiblas::dense::region),
    ]
}

/// The kernels, and a closure that finds one from a `Pass`.
pub fn wrap(wrapped: &Wrapped) -> (Vec<Family>, TokenStream) {
    let Wrapped {
        epilogue,
        entry_types: [product, output],
        of_entry,
        ..
    } = wrapped;
    let span = epilogue.sig.ident.span();
    let [
        finish,
        tiled,
        tiling,
        packed,
        packing,
        short,
        split,
        join,
        region,
    ] = modules();
    let oxiblas = oxiblas();
    let operands =
        quote!(mut a: #oxiblas::MatrixRef<#product>, mut b: #oxiblas::MatrixRef<#product>);
    let (c, wanted) = (
        quote!(mut c: #oxiblas::MatrixMut<#output>),
        quote!(mut wanted: #region::Region),
    );
    let store = quote_spanned!(span=> |mut entries| #finish::store_each(entries, #of_entry));
    let reads_output = wrapped.reads_output();
    let reads_output = quote_spanned!(span=> || #reads_output);

    // `_part` keeps the place of an argument of the library's own kernels, which compute all parts.
    let by_engine = |label, sizes: TokenStream, body| {
        let added: Vec<Added> = vec![
            (
                parse_quote!(const __ENGINE: #tiling::Engine),
                quote!(#tiling::Engine::Fma, #tiling::Engine::Mma, #tiling::Engine::HopperMma),
            ),
            (
                parse_quote!(const __TILE: #tiling::Tile),
                quote!(#tiling::Tile::Large, #tiling::Tile::Small, #tiling::Tile::Tiny),
            ),
        ];
        let parameters = quote!(#operands, #c, #sizes, #wanted, mut _part: usize);
        let mut family = wrapped.family(label, added, parameters, body);
        family.options.late_release = true;
        family.options.early_start =
            Some(parse_quote_spanned!(span=> __ENGINE == #tiling::Engine::HopperMma));
        family
    };

    let body = quote_spanned! {span=>
        #tiled::run_tiles::<_, _, __ENGINE, __TILE>(#tiled::Product::of(a, b), c, marks, wanted, #tiled::first_tile(), #reads_output, #store);
    };
    let mut tiles = by_engine("", quote!(mut marks: &[u8]), body);
    let (options, size) = (
        &mut tiles.options,
        quote!(#tiling::Tiling::of::<#product>(__ENGINE, __TILE)),
    );
    options.require(parse_quote_spanned!(span=> #tiling::serves::<#product>(__ENGINE)));
    options.threads = Some(parse_quote_spanned!(span=> #size.threads()));
    options.min_blocks = Some(parse_quote_spanned!(span=> #size.resident));

    let body = quote_spanned! {span=>
        #packed::run::<_, _, __ENGINE, __TILE>(#tiled::Product::of(a, b), c, sizes, wanted, #reads_output, #store);
    };
    let mut parcels = by_engine("packed", quote!(mut sizes: #packing::Packing), body);
    let options = &mut parcels.options;
    options.require(parse_quote_spanned!(span=> #packing::packs(__ENGINE, __TILE)));
    options.threads = Some(parse_quote_spanned!(span=> #packing::PACKED_THREADS));
    options.min_blocks = Some(
        parse_quote_spanned!(span=> #packing::Pieces::of::<#product>(__ENGINE, __TILE).resident),
    );

    let mut shorts = wrapped.family(
        "short",
        vec![(parse_quote!(const __TILE: #tiling::Tile), quote!(#tiling::Tile::Large, #tiling::Tile::Small)), (parse_quote!(const __EARLY: bool), quote!(false, true))],
        quote!(#operands, #c, mut sizes: #short::Seating, #wanted, mut _part: usize),
        quote_spanned! {span=>
            #short::run::<_, _, __TILE>(#tiled::Product::of(a, b), c, sizes, wanted, #reads_output, #store);
        },
    );
    let options = &mut shorts.options;
    options.threads = Some(parse_quote_spanned!(span=> #short::SHORT_THREADS));
    options.min_blocks =
        Some(parse_quote_spanned!(span=> #short::short_resident::<#product>(__TILE)));
    options.early_start = Some(parse_quote_spanned!(span=> __EARLY));
    options.late_release = true;

    let mut totals = wrapped.family(
        "total",
        Vec::new(),
        quote!(mut partials: &[#product], mut addends: #split::Addends, #c, #wanted),
        quote_spanned!(span=> #split::run(partials, addends, c, wanted, #store);),
    );
    totals.options.threads = Some(parse_quote_spanned!(span=> #split::TOTAL_THREADS));

    let mut joins = wrapped.family(
        "join",
        Vec::new(),
        quote!(mut residues: #join::Residues<'_>, #c),
        quote_spanned!(span=> #join::run(residues, c, #of_entry);),
    );
    joins.options.threads = Some(parse_quote_spanned!(span=> #join::THREADS));
    joins.options.min_blocks = Some(parse_quote_spanned!(span=> #join::RESIDENT));

    let (pass, engine, tile) = (own("pass"), own("engine"), own("tile"));
    let [find_tiled, find_packed] =
        ["", "packed"].map(|label| wrapped.find(label, quote!(), quote!(#engine, #tile)));
    let early = own("early");
    let find_short = wrapped.find("short", quote!(), quote!(#tile, #early));
    let [find_total, find_join] =
        ["total", "join"].map(|label| wrapped.find(label, quote!(), quote!()));
    let passes = quote!(#oxiblas::dense::gemm::Pass);
    let finder = quote! {
        move |#pass: #passes| match #pass {
            #passes::Tiled(#engine, #tile) => #find_tiled,
            #passes::Packed(#engine, #tile) => #find_packed,
            #passes::Short(#tile, #early) => #find_short,
            #passes::Total => #find_total,
            #passes::Join => #find_join,
        }
    };
    (vec![tiles, parcels, shorts, totals, joins], finder)
}
