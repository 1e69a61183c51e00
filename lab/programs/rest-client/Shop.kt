// A shop's client on today's Android libraries. Each endpoint speaks another format.
package lab

import com.google.protobuf.Api
import com.google.protobuf.Struct
import com.squareup.moshi.FromJson
import com.squareup.moshi.Json
import com.squareup.moshi.JsonQualifier
import com.squareup.moshi.Moshi
import com.squareup.moshi.ToJson
import com.squareup.moshi.kotlin.reflect.KotlinJsonAdapterFactory
import kotlinx.coroutines.runBlocking
import kotlinx.serialization.SerialName
import kotlinx.serialization.Serializable
import okhttp3.MediaType.Companion.toMediaType
import okhttp3.OkHttpClient
import retrofit2.Call
import retrofit2.Converter
import retrofit2.HttpException
import retrofit2.Response
import retrofit2.Retrofit
import retrofit2.converter.kotlinx.serialization.asConverterFactory
import retrofit2.converter.moshi.MoshiConverterFactory
import retrofit2.converter.protobuf.ProtoConverterFactory
import retrofit2.create
import retrofit2.http.Body
import retrofit2.http.GET
import retrofit2.http.Header
import retrofit2.http.POST
import retrofit2.http.Path
import retrofit2.http.Query

enum class Shelf { TOOLS, GARDEN, @Json(name = "misc") OTHER }

@Retention(AnnotationRetention.RUNTIME) @JsonQualifier annotation class Price

data class Product(
    val id: Int,
    @Json(name = "display_name") val name: String,
    @Price val cents: Int,
    val shelf: Shelf = Shelf.TOOLS,
    val tags: List<Tag> = emptyList(),
)

data class Tag(val label: String)

data class Page<T>(val items: List<T>, val next: Int?)

class PriceAdapter {
    @ToJson fun write(@Price cents: Int) = "${cents / 100}.${(cents % 100).toString().padStart(2, '0')}"

    @FromJson @Price fun read(text: String) = text.replace(".", "").toInt()
}

@Serializable
sealed interface Payment {
    @Serializable @SerialName("card") data class Card(val last4: String) : Payment

    @Serializable @SerialName("cash") data object Cash : Payment
}

@Serializable data class Line(val product: Int, val count: Int = 1)

@Serializable data class Order(val lines: List<Line>, val payment: Payment, val note: String? = null)

@Serializable data class Receipt(val number: Int, val order: Order)

interface Catalogue {
    @GET("products") suspend fun page(@Query("from") from: Int): Page<Product>

    @POST("echo") fun echo(@Body product: Product): Call<Product>

    @GET("missing/{id}") suspend fun missing(@Path("id") id: Int): Product
}

interface Till {
    @POST("orders") suspend fun place(@Header("Number") number: Int, @Body order: Order): Response<Receipt>
}

interface Status {
    @GET("status") fun load(): Call<Struct>

    @POST("echo") fun describe(@Body api: Api): Call<Api>
}

fun main(args: Array<String>) {
    val client = OkHttpClient.Builder().connectionSpecs(listOf(okhttp3.ConnectionSpec.CLEARTEXT)).addInterceptor(Server).build()
    fun retrofit(converter: Converter.Factory) =
        Retrofit.Builder().baseUrl("http://shop.invalid/").client(client).addConverterFactory(converter).build()

    val moshi = Moshi.Builder().add(PriceAdapter()).addLast(KotlinJsonAdapterFactory()).build()
    val catalogue = retrofit(MoshiConverterFactory.create(moshi)).create<Catalogue>()
    val till = retrofit(kotlinx.serialization.json.Json.asConverterFactory("application/json".toMediaType())).create<Till>()
    val status = retrofit(ProtoConverterFactory.create()).create<Status>()

    for (round in 0 until args[0].toInt()) runBlocking {
        val page = catalogue.page(round * 8)
        println("${page.items.sumOf { it.cents }} ${page.next} ${catalogue.echo(page.items[round % 8]).execute().body()}")
        val order = Order(page.items.take(3).map { Line(it.id, it.tags.size) }, if (round % 2 == 0) Payment.Cash else Payment.Card("4242"))
        println(till.place(round, order).let { "${it.code()} ${it.body()}" })
        println(status.load().execute().body()!!.fieldsMap.toSortedMap().mapValues { it.value.kindCase })
        val api = Api.newBuilder().setName("shop").addMethods(com.google.protobuf.Method.newBuilder().setName("m$round")).build()
        println(status.describe(api).execute().body()!!.let { "${it == api} ${it.serializedSize} ${it.getMethods(0).name}" })
        try {
            catalogue.missing(round)
        } catch (refusal: HttpException) {
            println(refusal.message)
        }
    }
    client.dispatcher.executorService.shutdown()
}
