//! Wraps a `#[gpu_epilogue]` in the kernels that end a dense product.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{GenericParam, ItemFn, Result, parse_quote, parse_quote_spanned};

use super::gather::Job;
use super::launcher::{Interface, mentions, own};
use super::options::Options;
use super::oxiblas;
use super::wrapper::{Kernels, Wrapped};

/// The modules that the wrappers are written in terms of.
pub fn modules() -> [TokenStream; 9] {
    let oxiblas = oxiblas();
    [
        quote!(#oxiblas::dsl::epilogue),
        quote!(#oxiblas::dense::gemm::finish),
        quote!(#oxiblas::dense::gemm::product),
        quote!(#oxiblas::dense::gemm::tiling),
        quote!(#oxiblas::dense::gemm::packed_product),
        quote!(#oxiblas::dense::gemm::packing),
        quote!(#oxiblas::dense::gemm::split_product),
        quote!(#oxiblas::dense::modular::join),
        quote!(#oxiblas::dense::region),
    ]
}

/// The dense kernels of an epilogue.
pub struct Dense {
    /// The tiled ones have the epilogue's own name, and its generics before their own.
    pub kernels: Kernels,
    /// A closure for `with` that finds a kernel from a `Pass`.
    pub finder: TokenStream,
    /// The type parameters that it uses, and its arguments for the const parameters.
    pub types: Vec<Ident>,
    pub constants: Vec<TokenStream>,
}

pub fn expand(job: &Job, wrapped: &Wrapped) -> Result<Dense> {
    let Wrapped {
        epilogue,
        entry_types: [product, output],
        arguments: [pattern, types],
        call,
        ..
    } = *wrapped;
    let (oxiblas, name) = (oxiblas(), &epilogue.sig.ident);
    let (gemm, span) = (quote!(#oxiblas::dense::gemm), name.span());
    let named = |suffix| format_ident!("{name}_{suffix}", span = span);
    let (engine, tile) = (own("engine"), own("tile"));
    let of_entry = quote!(|entry: epilogue::Entry<#product, #output>| #call);

    // Only a hint, so it does no harm to take another `old` for the entry's.
    let reads_output = mentions(epilogue.block.to_token_stream(), &own("old"));

    let mut dense = Dense {
        kernels: Kernels::default(),
        finder: TokenStream::new(),
        types: Vec::new(),
        constants: Vec::new(),
    };
    // Gives the expression that finds the kernel.
    let mut compile = |mut wrapper: ItemFn, by_engine: bool, mut options: Options| {
        let mut added: Vec<GenericParam> = Vec::new();
        if by_engine {
            added.push(parse_quote!(const ENGINE: #gemm::Engine));
            added.push(parse_quote!(const TILE: #gemm::Tile));
            options.lists.extend([
                (
                    own("ENGINE"),
                    quote!(Engine::Fma, Engine::Mma, Engine::HopperMma),
                ),
                (own("TILE"), quote!(Tile::Large, Tile::Small, Tile::Tiny)),
            ]);
            options.late_release = true;
            options.early_start =
                Some(parse_quote_spanned!(span=> ENGINE == tiling::Engine::HopperMma));
        }
        let extra = by_engine.then(|| quote!(#engine, #tile));
        let skipped = added.len();
        let (interface, error) = wrapped.compile(job, &mut wrapper, added, &options)?;
        dense.kernels.items.extend(interface.variants());
        // A mistake in the epilogue is reported once.
        dense.kernels.error = dense.kernels.error.take().or(error);

        let mut constants = interface.constant_arguments();
        constants.truncate(constants.len() - skipped);
        dense.types = interface.type_names().into_iter().cloned().collect();
        dense.constants = (constants.iter().map(|(name, ty)| quote!(#name: #ty))).collect();
        Result::Ok(find(
            &interface,
            constants.iter().map(|(name, _)| name),
            extra,
        ))
    };

    // `_part` keeps the place of an argument of the library's own kernels, which compute all parts.
    let mut wrapper: ItemFn = parse_quote_spanned! {span=>
        unsafe fn #name(a: MatrixRef<#product>, b: MatrixRef<#product>, c: MatrixMut<#output>, marks: &[u8], wanted: region::Region, _part: usize, epilogue: #types) {
            let #pattern = epilogue;
            product::run_tile::<_, _, ENGINE, TILE>(product::Product::of(a, b), c, marks, wanted, product::tile_of_block(), #reads_output, |entries| finish::store_each(entries, #of_entry));
        }
    };
    wrapper.attrs = epilogue.attrs.clone();
    let mut options = job.options()?;
    let (only, size) = (
        options.only.iter(),
        quote!(tiling::Tiling::of::<#product>(ENGINE, TILE)),
    );
    options.only =
        Some(parse_quote_spanned!(span=> #((#only) &&)* tiling::serves::<#product>(ENGINE)));
    options.threads = Some(parse_quote_spanned!(span=> #size.threads()));
    options.min_blocks = Some(parse_quote_spanned!(span=> #size.resident));
    let tiled = compile(wrapper, true, options)?;

    let wrapper_name = named("packed");
    let wrapper = parse_quote_spanned! {span=>
        #[doc = "The packed products that an epilogue is compiled into."]
        unsafe fn #wrapper_name(a: MatrixRef<#product>, b: MatrixRef<#product>, c: MatrixMut<#output>, sizes: packing::Packing, wanted: region::Region, _part: usize, epilogue: #types) {
            let #pattern = epilogue;
            packed_product::run::<_, _, ENGINE, TILE>(product::Product::of(a, b), c, sizes, wanted, #reads_output, |entries| finish::store_each(entries, #of_entry));
        }
    };
    let mut options = job.options()?;
    let only = options.only.iter();
    options.only = Some(parse_quote_spanned!(span=> #((#only) &&)* packing::packs(ENGINE, TILE)));
    options.threads = Some(parse_quote_spanned!(span=> packing::PACKED_THREADS));
    options.min_blocks =
        Some(parse_quote_spanned!(span=> packing::Pieces::of::<#product>(ENGINE, TILE).resident));
    let packed = compile(wrapper, true, options)?;

    let wrapper_name = named("total");
    let wrapper = parse_quote_spanned! {span=>
        #[doc = "The last passes of split products that an epilogue is compiled into."]
        unsafe fn #wrapper_name(partials: &[#product], addends: split_product::Addends, c: MatrixMut<#output>, wanted: region::Region, epilogue: #types) {
            let #pattern = epilogue;
            split_product::run(partials, addends, c, wanted, |entries| finish::store_each(entries, #of_entry));
        }
    };
    let mut options = job.options()?;
    options.threads = Some(parse_quote_spanned!(span=> split_product::TOTAL_THREADS));
    let total = compile(wrapper, false, options)?;

    let wrapper_name = named("join");
    let wrapper = parse_quote_spanned! {span=>
        #[doc = "The modular products that an epilogue is compiled into."]
        unsafe fn #wrapper_name(residues: join::Residues<'_>, c: MatrixMut<#output>, epilogue: #types) {
            let #pattern = epilogue;
            join::run(residues, c, #of_entry);
        }
    };
    let mut options = job.options()?;
    options.threads = Some(parse_quote_spanned!(span=> join::THREADS));
    options.min_blocks = Some(parse_quote_spanned!(span=> join::RESIDENT));
    let join = compile(wrapper, false, options)?;

    let pass = own("pass");
    dense.finder = quote! {
        move |#pass| match #pass {
            #gemm::Pass::Tiled(#engine, #tile) => #tiled,
            #gemm::Pass::Packed(#engine, #tile) => #packed,
            #gemm::Pass::Total => #total,
            #gemm::Pass::Join => #join,
        }
    };
    Ok(dense)
}

/// The kernel for the epilogue's type parameters, these `choices` and then the `extra` ones.
fn find<'a>(
    interface: &Interface,
    choices: impl Iterator<Item = &'a Ident>,
    extra: Option<TokenStream>,
) -> TokenStream {
    let (name, types) = (&interface.function.sig.ident, interface.type_names());
    match interface.axes.is_empty() {
        true => quote!(::core::result::Result::Ok(&#name::kernels()[0])),
        false => quote!(#name::find::<#(#types),*>(#(#choices,)* #extra)),
    }
}
