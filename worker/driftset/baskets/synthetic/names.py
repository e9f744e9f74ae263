"""Readable names for generated items, on shelves of things that go together."""

SHELF_SIZE = 10

# The first shelf holds the staples, which go with everything.
_SHELVES = """
milk bread eggs butter bananas apples potatoes onions yogurt water
cereal oats honey jam granola orange-juice croissants bagels cream-cheese berries
spaghetti tomatoes basil parmesan olive-oil garlic pesto mozzarella pancetta red-wine
tortillas salsa avocado beans cheddar sour-cream jalapenos coriander minced-beef nachos
ice lime gin tonic rum mint cola vodka soda olives
flour sugar yeast vanilla cocoa baking-powder cinnamon raisins walnuts icing
charcoal sausages burgers buns ketchup mustard corn steak coleslaw pickles
rice soy-sauce ginger tofu noodles broccoli sesame-oil scallions prawns mushrooms
lettuce cucumber feta peppers radishes croutons vinegar spinach rocket dressing
coffee tea biscuits cream filters muffins brownies shortbread syrup oat-milk
beer crisps peanuts pretzels popcorn pizza dip cider ice-cream chocolate
diapers wipes formula baby-food rusks bibs baby-shampoo lotion pacifiers apple-puree
detergent softener sponges bleach bin-bags dish-soap paper-towels gloves polish foil
shampoo conditioner soap toothpaste toothbrush floss razors deodorant mouthwash cotton-pads
lentils curry-paste coconut-milk naan chickpeas cumin turmeric chutney basmati paneer
brie crackers grapes salami figs baguette white-wine prosciutto gouda almonds
chicken carrots gravy peas stuffing thyme parsnips cabbage stock leeks
salmon lemons dill cod capers asparagus tartar-sauce mussels parsley fries
tissues cough-drops aspirin vitamin-c soup oranges nasal-spray ginger-tea thermometer balm
cake candles balloons napkins paper-cups lemonade sweets straws gift-wrap prosecco
"""
_NAMES = _SHELVES.split()


def catalog(size: int) -> list[str]:
    """This many distinct names. When the shelves run out they repeat, as `milk-2` and so on."""
    laps = (divmod(index, len(_NAMES)) for index in range(size))
    return [f"{_NAMES[place]}-{lap + 1}" if lap else _NAMES[place] for lap, place in laps]
