package ordinary

import "strings"

type vocabulary map[string]bool

func newVocabulary(words string) vocabulary {
	v := vocabulary{}
	for word := range strings.FieldsSeq(words) {
		v[word] = true
	}
	return v
}

// has also knows plurals.
func (v vocabulary) has(word string) bool {
	stem, isPlural := strings.CutSuffix(word, "s")
	return v[word] || isPlural && len(stem) > 1 && (v[stem] || v[strings.TrimSuffix(stem, "e")] || strings.HasSuffix(stem, "ie") && v[stem[:len(stem)-2]+"y"])
}

func isCommon(word string) bool { return dataNames.has(word) || commonWords.has(word) }

// dataNames end the names whose values are plain data. A word that could hold
// anything, such as "value", "data" or "answer", must not be among them.
var dataNames = newVocabulary(`
	account action addr address after age agent album amount app area article artist asset at author balance banner batch before bid
	bidfloor bio blog body book booking branch brand browser bucket budget bundle by callback campaign caption carrier cart cat catalog
	category channel chapter charset city class cluster collection color colour column comment company condition content cost count
	country course created criteria cur currency customer date day debug delay department depth desc description destination device
	dimension dir direction distance doc document domain duration edition email encoding end engine entity entry env environment event
	exclude expand feature feed field file filename filter firstname flavor floor folder font format from gender genre greeting group
	headline height host hostname hour href i icon image include index ingredient interval invoice isbn issue item job keyword kind
	label lang language lastname lat latitude layout length level limit line list lng locale location lon longitude make manufacturer
	material max medium member menu message method metric min minute mode model month movie msg n name namespace nickname node note
	offset op operation option order org organization origin os owner package page path payment period phone photo place plan platform
	player port position post postcode price priority product profile project provider publisher q qty quality quantity query queue
	radius range rank rating reason recipe record referer referrer region repo report resource review role room route row scale schema
	scope score search second section segment select sentence service shape shipment shop since site size skip sku slot slug sort source
	stage start state status step store street style subject summary surname tab table tag target task team template tenant term text
	theme thread time timeout timestamp timezone title to topic total town track ts type tz ua unit until updated uri url user username
	variant vendor version video view warehouse week weight width window worker year zip zone
	activity airline airport allergen amenity aspect audience availability breed building capacity coating continent county cuisine
	depart departure diet difficulty discipline dish district division drink fabric facet finish fit flavour food fruit fuel grade
	industry instrument league meal metal neighborhood neighbourhood occasion orientation planet plant profession
	province quarter remark resolution season series severity shade shelf shipping species sport station strategy texture tier timber
	topping transmission vehicle venue weather wood
`)

// commonWords are plain wherever they stand, though they say nothing as names.
var commonWords = newVocabulary(`
	a an and as be do for go if in is it me my no not of off on or the up us we with
	api cpu css csv db dns faq ftp gif graphql grpc gz gzip html http https id io ip jpeg jpg js json jsonrpc md mp oauth ok pdf php png pprof
	rpc rss sdk sql src ssl svg tcp tls tmp txt ui utm uuid www xml xmlns xsd xsi yaml
	true false null nil none all any auto default custom other unknown yes
	active add android annual approved archived asc ascending available basic black blue brown cancel canceled cancelled change chrome
	closed compact complete completed confirm create daily dark delete deleted descending desktop detail development disabled done draft
	enabled error express external failed fast finished firefox first forgot free full get gray green grey guest hello hidden high
	inactive info internal landscape large last latest left light linux login logout long low manual mobile monthly new newest next
	normal oldest open orange paid paused pending popular portrait premium previous primary private production progress public published
	purple random read recent red refresh rejected relevance remove request reset revoke right running secondary set shipped short silver
	simple slow small staging standard stop success tablet test update validate verbose verify visible warning weekly white windows world
	write yearly yellow
`)

// everydayWords are kept under an unknown name, in a request that is to be sent again. Shorter words need no list.
// A word that is often chosen as a password, such as "dragon", "summer" or "secret", must not be among them.
var everydayWords = newVocabulary(`
	acacia acrylic aluminium aluminum bamboo bronze canvas cardboard cashmere ceramic chestnut concrete copper cotton granite hardwood
	hickory laminate leather mahogany marble nickel plastic plywood polyester porcelain rattan rosewood rubber spruce stainless titanium
	velvet veneer walnut wicker wooden
	burgundy charcoal crimson indigo lavender magenta maroon natural neutral turquoise violet
	antique brushed casual classic curved folding formal glossy horizontal industrial modern narrow oiled painted polished portable
	rectangular regular rustic smooth square striped traditional vertical vintage waterproof wireless
	accessory appliance armchair bathroom bedroom bicycle blanket bookcase bookshelf bottle cabinet camera carpet clothing curtain cushion
	dining drawer dresser electronics furniture garden grocery hardware headphone indoor jacket keyboard kitchen laptop lighting living
	mattress mirror monitor office outdoor pillow printer sandal shelves sneaker software speaker storage sweater trouser wardrobe
	almond apricot avocado breakfast caramel carrot dessert dinner espresso organic pineapple potato raspberry strawberry tomato vanilla vegetarian
	monday tuesday wednesday thursday friday saturday sunday weekday weekend morning afternoon evening tomorrow yesterday hourly quarterly
	central eastern northern southern western domestic international regional english french german italian japanese spanish
	accepted advanced beginner business cheapest critical declined delivered delivery economy expired featured finance highest history
	incoming intermediate invalid lowest marketing nearest offline online optional outgoing overdue overnight partial personal pickup
	preview processing queued refunded required resolved retail returned scheduled science shared started stopped submitted support
	suspended technology travel trending unpaid unread upcoming urgent verified waiting wholesale
`)
